"""Files that AgentUI writes into a project, and searching a project's files."""
