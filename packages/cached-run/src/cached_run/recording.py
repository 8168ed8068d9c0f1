"""The former name of `record`."""

from cached_run.store.folder import describe_fault as describe_fault
