"""The MCP proxy, for clients without hooks."""
