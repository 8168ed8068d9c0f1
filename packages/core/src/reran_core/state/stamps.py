"""The former name of `timestamps`."""

from reran_core.state.timestamps import is_racy as is_racy
