"""Renders the prompts for an agent from `templates/prompts/`."""

from itertools import accumulate
from pathlib import Path

from agentui.core.turns import prompt_selection
from agentui.project.files.local_directory import ensure_local_directory
from agentui.project.model import Agent, Project
from agentui.project.trust.protected_paths import list_state_files
from agentui.protocol.errors import Refusal
from agentui.protocol.events import Attachment, Event, Memory, Message, ToolCall, TurnEnded
from agentui.protocol.records import Conversation, Task
from agentui.protocol.tags import escape_tags
from agentui.protocol.text import summarize_line, truncate_line, truncate_middle
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import confine_path, write_atomic
from agentui.system.resources import render_template

MAX_RESULT = 24_000  # characters
MAX_RECAP = 24_000
MAX_RECAP_ENTRY = 4_000
MAX_PROGRESS = 8_000
MAX_MEMORY = 1_000
MAX_MEMORIES = 4_000
MAX_LISTED = 30  # unfinished dispatches


def build_launch_config(
    project: Project, agent: Agent, engine: str, conversation: Conversation
) -> LaunchConfig:
    children = project.list_children(agent)
    return LaunchConfig(
        conversation=conversation.id,
        session=conversation.session
        if conversation.engine == agent.qualify_engine_name(engine)
        else None,
        agent=agent.id,
        root=project.root,
        cwd=agent.cwd,
        instructions=render_template(
            "prompts/instructions.md",
            agent=agent,
            children=children,
            rules=project.rules,
            role_length=prompt_selection.get_role_length(children),
            headline=summarize_line,
        ).strip(),
        model=agent.models.get(engine),
        effort=agent.effort if engine == agent.engine else None,  # vendors' levels differ
        permission=agent.permission,
        allow=agent.allow,
        tools=agent.tools,
        billing=agent.billing,
        sub_agents=not children
        and (agent.tools is None or bool({"Agent", "Task"} & {*agent.tools})),
        project_hooks=project.hooks_approved,
        protected_paths=project.protected_paths,
        state_files=list_state_files(project, agent),
        max_steps=agent.max_steps,
        temperature=agent.temperature,
        json_output=agent.json_output,
        context_window=agent.context_window,
        imports=project.imports,
    )


def render_turn_prompt(
    task: Task, *, memories: list[Memory], pending_children: list[Task], **parts: object
) -> str:
    """`memories` are the unseen ones, newest first. The template names the other parts."""
    return render_template(
        "prompts/turn.md",
        task=task,
        prompt=render_message(task.prompt, task.attachments),
        steering=[render_message(message.text, message.attachments) for message in task.steering],
        feedback=escape_tags(task.feedback or ""),
        memories=_format_memories(memories),
        pending_children=[
            (child.agent, escape_tags(summarize_line(child.title, 80)))
            for child in pending_children[:MAX_LISTED]
        ],
        **parts,
    ).strip("\n")


def _format_memories(memories: list[Memory]) -> list[str]:
    lines = [
        escape_tags(f"{memory.agent}: {truncate_line(memory.text, MAX_MEMORY)}")
        for memory in memories
    ]
    totals = accumulate(map(len, lines))
    return [line for line, total in zip(lines, totals, strict=True) if total <= MAX_MEMORIES][::-1]


def render_message(text: str, attachments: list[Attachment]) -> str:
    return render_template("prompts/message.md", text=text, files=attachments).rstrip()


def render_results(root: Path, children: list[Task]) -> str:
    blocks = [(child, _format_result(root, child)) for child in children]
    return render_template("prompts/results.md", results=blocks).strip() if blocks else ""


def _format_result(root: Path, child: Task) -> str:
    text = "\n\n".join(part for part in (child.error, child.result.strip()) if part)
    if len(text) > MAX_RESULT:
        try:
            path = ensure_local_directory(root, "results") / f"{child.id}.md"
            write_atomic(path, text.encode())
            hint = f"; all of it is in {path}"
        except (OSError, Refusal) as error:
            hint = f"; a file for all of it could not be written: {error}"
        text = truncate_middle(text, MAX_RESULT, hint)
    if (
        child.proof
        or child.artifacts
        or child.denied
        or (child.recent_tool_calls and child.state != "ok")
    ):
        text = f"{text}\n\n{render_template('prompts/report.md', task=child)}".strip()
    return escape_tags(text)


def render_recap(root: Path, agent: Agent, task: Task, transcript: list[Event]) -> str:
    """The latest part of a conversation, for a session that does not hold it."""
    entries: list[tuple[str, str]] = []
    remaining, delivered = MAX_RECAP, False
    for event in reversed(transcript):
        match event:
            case TurnEnded(outcome="ok"):
                delivered = True
                continue
            case Message(role="results") if not delivered:
                continue  # this turn is given them again
            case Message(role="user") if event.task == task.id and event.text == task.prompt:
                continue
            case Message(role=role, text=text) if role != "thinking":
                entry = (str(role), escape_tags(truncate_middle(text, MAX_RECAP_ENTRY)))
            case ToolCall():
                entry = ("tool", escape_tags(summarize_line(f"{event.name} {event.title}")))
            case _:
                continue
        remaining -= len(entry[1])
        if remaining < 0:
            break
        entries.append(entry)
    if not entries:
        return ""
    return render_template(
        "prompts/recap.md", entries=entries[::-1], progress=_read_progress(root, agent)
    )


def _read_progress(root: Path, agent: Agent) -> str:
    try:
        path = confine_path(root, root / agent.id / "state" / "progress.md")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError, Refusal:
        return ""
    return escape_tags(truncate_middle(text.strip(), MAX_PROGRESS))
