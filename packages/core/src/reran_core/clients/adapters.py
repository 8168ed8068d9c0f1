"""The former name of `registry`."""

from reran_core.clients.registry import ADAPTER_NAMES, adapter_for, rewriter_for

__all__ = ["ADAPTER_NAMES", "adapter_for", "rewriter_for"]
