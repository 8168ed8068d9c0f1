"""The former name of `record`."""

from cached_run.record import describe_fault as describe_fault
