"""Prints each task's states and each tool call as they happen.

python follow_events.py "Add a test for the parser"
"""

import asyncio
import sys

import agentui
from agentui.protocol.events import ToolCall


async def main(message: str) -> None:
    async with agentui.open_project() as project:
        run = await project.start(message)
        async for event in run.events():
            match event:
                case agentui.TaskChanged():
                    print(f"{event.agent} is {event.state}")
                case ToolCall():
                    print(f"{event.agent} uses {event.name}: {event.title}")
                case agentui.Question(state="open"):
                    print(f"{event.agent} needs you in the page: {event.title}")
        print((await run.refresh()).result)


asyncio.run(main(sys.argv[1]))
