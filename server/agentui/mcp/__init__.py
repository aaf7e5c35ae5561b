"""`agentui mcp`: a project's agents as tools, for any MCP client."""
