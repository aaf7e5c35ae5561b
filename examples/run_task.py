"""Runs one task in the project of the current folder, and prints the result.

python run_task.py "Review the latest commit"
"""

import asyncio
import sys

import agentui


async def main(message: str) -> int:
    async with agentui.open_project() as project:
        task = await project.run(message, timeout="30m")
    for child in task.children:
        print(f"{child.agent}: {child.state}", file=sys.stderr)
    print(task.error or task.result)
    return 0 if task.state == "ok" else 1


sys.exit(asyncio.run(main(sys.argv[1])))
