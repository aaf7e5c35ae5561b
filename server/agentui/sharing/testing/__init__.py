"""`agentui test`: Markdown tests of a team's configuration and behaviour."""
