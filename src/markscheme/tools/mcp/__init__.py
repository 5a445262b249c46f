"""Tools from MCP servers. Only `connection` imports the SDK, and it is imported on first use."""
