"""Small tools: the time, notes, the task list, questions and skills."""

from datetime import datetime
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from agentui.protocol.errors import NotFound
from agentui.protocol.events import Choice, Option
from agentui.system.files import confine_path
from agentui.tools import files
from agentui.tools.context import Skill, ToolContext
from agentui.tools.tool import FileAccess, Result, tool

MAX_RESOURCES = 100


class Todo(BaseModel):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


def time(timezone: str = "") -> str:
    """The date and time: local, or in a zone such as `Europe/Paris`."""
    try:
        now = datetime.now().astimezone(ZoneInfo(timezone) if timezone else None)
    except KeyError, ValueError:
        raise NotFound(f"There is no time zone {timezone!r}.") from None
    return f"{now:%A} {now.isoformat(timespec='seconds')} {now:%Z}"


async def think(thought: str) -> str:
    """Think a step through. It does nothing."""
    return "Noted."


async def todo_write(todos: list[Todo]) -> str:
    """Replace your private task list."""
    markers = {"pending": " ", "in_progress": ">", "completed": "x"}
    return "\n".join(f"[{markers[todo.status]}] {todo.content}" for todo in todos) or "[Empty.]"


async def ask(context: ToolContext, question: str, options: tuple[str, ...] = ()) -> Result:
    """Ask the person, when only they can decide."""
    answer = await context.ask(
        Choice(question=question, options=[Option(label=label) for label in options])
    )
    text = "\n".join(filter(None, (*answer.answers.values(), answer.message)))
    return Result(text or "The person gave no answer.", failed=not answer.allow)


def skill(context: ToolContext, name: str, resource: str = "", offset: int = 1) -> Result:
    """Load a skill's instructions, or one of its files."""
    definition = _find_skill(context, name)
    if resource:
        return files.read_contents(
            context, confine_path(definition.directory, resource), max(offset, 1)
        )
    paths = (
        path.relative_to(definition.directory)
        for path in definition.directory.rglob("*")
        if path.is_file()
    )
    names = sorted(map(str, islice(paths, MAX_RESOURCES)))
    listed = ", ".join(
        file_name for file_name in names if file_name != "SKILL.md" and file_name[0] != "."
    )
    return Result(
        definition.body
        + (f"\n\n[Its files, in {definition.directory}: {listed}]" if listed else "")
    )


def _find_skill(context: ToolContext, name: str) -> Skill:
    for skill_name, definition in context.skills.items():
        if skill_name.casefold() == name.casefold():
            return definition
    raise NotFound(f"There is no skill {name!r}. The skills are: {', '.join(context.skills)}.")


def _describe_skill_access(
    context: ToolContext, name: str, resource: str, **_: object
) -> FileAccess | None:
    return FileAccess(str(_find_skill(context, name).directory / resource)) if resource else None


TODO = tool(todo_write, name="TodoWrite", effect="read")
SKILL = tool(skill, name="Skill", effect="read", access=_describe_skill_access)
TOOLS = (
    tool(time, name="Time", effect="read"),
    tool(think, name="Think", effect="read"),
    TODO,
    tool(ask, name="AskUserQuestion", effect="read", parallel=False),
)
