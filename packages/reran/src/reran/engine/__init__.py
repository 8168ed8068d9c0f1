"""The engine behind hooks, the MCP proxy and replay. Start at `handling.py`."""
