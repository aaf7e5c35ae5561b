"""`agentui mcp`, under the official client."""

import contextlib

from mcp import Client, StdioServerParameters


@contextlib.asynccontextmanager
async def tools(server, **options):
    command = StdioServerParameters(
        command=server.command, args=["mcp", "-p", str(server.root)], env=server.env
    )
    async with Client(command, **options) as client:
        yield client


async def call(client, name, progress=None, **arguments):
    """Returns the tool's structured result, or its error text."""
    result = await client.call_tool(name, arguments, progress_callback=progress)
    return result.content[0].text if result.is_error else result.structured_content
