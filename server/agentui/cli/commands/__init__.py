"""One module for each `agentui` command."""
