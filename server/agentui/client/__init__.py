"""The HTTP client of the terminal commands, the Python API and MCP. It imports no server code."""

from agentui.client.api import Client, Untrusted
from agentui.client.launcher import Unreachable

__all__ = ["Client", "Unreachable", "Untrusted"]
