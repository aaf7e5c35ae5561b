"""`agentui chat`."""
