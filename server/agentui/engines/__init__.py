"""Engines run agents' turns. They do not depend on the agent graph or the database."""
