"""`python -m agentui`, which needs nothing in PATH."""

from agentui.cli.main import main

main(prog_name="agentui")
