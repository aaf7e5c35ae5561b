"""The slash commands, defined once for every interface that has a chat."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.chat.agent_settings import AgentOverrideService, OverrideUpdate
from agentui.core.queries.agents import AgentQueries
from agentui.core.queries.transcript_export import SUFFIXES
from agentui.core.schedules import recurrence
from agentui.core.schedules.service import ScheduleService
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.conversations import ConversationService
from agentui.core.tasks.coordinator import TaskCoordinator, TaskRequest
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.core.tasks.prewarm import ProcessPrewarmer
from agentui.core.tasks.service import TaskService
from agentui.engines.registry import EngineRegistry
from agentui.project.instructions import workflows
from agentui.project.model import Agent, Project
from agentui.protocol.errors import Conflict, Invalid
from agentui.protocol.events import Attachment
from agentui.protocol.records import Schedule, Task
from agentui.protocol.responses import AgentView, Completes, SlashCommand, SlashCommandResult
from agentui.protocol.text import to_markdown_line
from agentui.store import records, usage
from agentui.store.store import Store
from agentui.system.resources import render_template

STATS_DAYS = 30

_SCHEDULE_ARGUMENT = re.compile(
    r"(?:(?P<once>once(?:\s+in)?|in)\s+|every\s+)?"
    r"(?P<time>\d[\d.]* ?[a-z]+(?: ?\d+ ?(?:[hms]|(?:hour|hr|minute|min|second|sec)s?))*)"
    r"[,:]?\s+(?P<prompt>.+)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class CommandContext:
    """A command's text, and the chat in which it was typed."""

    project: Project
    agent: Agent
    text: str
    attachments: list[Attachment] = field(default_factory=list)
    idempotency_key: str | None = None

    def describe_request(self) -> object:
        """Return the JSON value that identifies this request for `idempotency_key`."""
        paths = [attachment.path for attachment in self.attachments]
        return ["command", self.project.slug, self.agent.id, self.text, paths]


# It is given the text after the command's name. A string result is Markdown.
type Handler = Callable[
    [SlashCommandService, CommandContext, str], Awaitable[SlashCommandResult | str]
]
_COMMANDS: dict[str, tuple[SlashCommand, Handler]] = {}


def list_commands(project: Project | None = None) -> list[SlashCommand]:
    """Return the built-in commands, and then the project's workflows."""
    commands = [command for command, _ in _COMMANDS.values()]
    for workflow in workflows.load_workflows(project).values() if project else ():
        name = workflows.PREFIX + workflow.name if workflow.name in _COMMANDS else workflow.name
        syntax = f"/{name} {workflow.hint}"
        commands.append(
            SlashCommand(name, syntax, workflow.description, None, workflow=True, attachments=True)
        )
    return commands


def _register_command(
    usage: str, summary: str, completes: Completes | None = None, *, attachments: bool = False
) -> Callable[[Handler], Handler]:
    def register_handler(handler: Handler) -> Handler:
        name = usage.split()[0].removeprefix("/")
        command = SlashCommand(name, usage, summary, completes, attachments=attachments)
        _COMMANDS[name] = (command, handler)
        return handler

    return register_handler


def _split_first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest.strip()


@dataclass(frozen=True, kw_only=True)
class SlashCommandService:
    store: Store
    engines: EngineRegistry
    catalog: ProjectCatalog
    active_tasks: ActiveTasks
    conversations: ConversationService
    coordinator: TaskCoordinator
    task_service: TaskService
    idempotency: IdempotencyGuard
    prewarmer: ProcessPrewarmer
    agent_queries: AgentQueries
    overrides: AgentOverrideService
    schedules: ScheduleService

    async def run_command(self, chat: CommandContext) -> SlashCommandResult:
        text = chat.text.strip()
        word, argument = _split_first_word(text)
        name = word.removeprefix("/").lower()
        if name not in _COMMANDS and workflows.expand_workflow(chat.project, text):
            await self._submit_task(chat, chat.agent, text)
            return SlashCommandResult()
        if name not in _COMMANDS:
            raise Invalid(f"{word[:80]} is not a command. /help lists them.")
        command, handler = _COMMANDS[name]
        if argument and " " not in command.usage:
            raise Invalid(f"/{name} takes nothing after it.")
        if chat.attachments and not command.attachments:
            raise Invalid(f"/{name} takes no attachments.")
        result = await handler(self, chat, argument)
        return SlashCommandResult(result) if isinstance(result, str) else result

    @_register_command("/help", "List the commands")
    async def _show_help(self, chat: CommandContext, _: str) -> str:
        return render_template("commands/help.md", commands=list_commands(chat.project))

    @_register_command("/clear", "Start a new conversation, and keep the old one")
    async def _start_conversation(self, chat: CommandContext, _: str) -> str:
        if self._list_unfinished_tasks(chat):
            raise Conflict(f"{chat.agent.id} has unfinished tasks. Stop or withdraw them first.")
        self.conversations.start_default_conversation(chat.project.slug, chat.agent.id)
        self.prewarmer.prewarm_agent(chat.project, chat.agent)
        return "Started a new conversation. The old one is kept."

    @_register_command("/model [NAME | default]", "Show the models, or choose one", "model")
    async def _select_model(self, chat: CommandContext, name: str) -> str:
        if not name:
            engine = await self.engines.discover(chat.agent.engine)
            return render_template("commands/models.md", agent=self._get_view(chat), engine=engine)
        update = OverrideUpdate(model=None if name == "default" else name)
        await self.overrides.update_overrides(chat.project, chat.agent, update)
        return f"From its next turn, the model is `{self._get_view(chat).model or 'default'}`."

    @_register_command(
        "/effort [LEVEL | default]", "Show or choose how hard the model thinks", "effort"
    )
    async def _select_effort(self, chat: CommandContext, level: str) -> str:
        if not level:
            return f"The effort is `{self._get_view(chat).effort or 'default'}`."
        update = OverrideUpdate(effort=None if level.lower() == "default" else level.lower())
        await self.overrides.update_overrides(chat.project, chat.agent, update)
        return f"From its next turn, the effort is `{self._get_view(chat).effort or 'default'}`."

    @_register_command("/focus ID", "Open an agent's chat", "agent")
    async def _focus_agent(self, chat: CommandContext, name: str) -> SlashCommandResult:
        if not name:
            raise Invalid("Name the agent: /focus ID.")
        return SlashCommandResult(focus=chat.project.get_agent(name).id)

    @_register_command(
        "/dispatch ID TEXT", "Open an agent's chat and send it the text", "agent", attachments=True
    )
    async def _dispatch_task(self, chat: CommandContext, argument: str) -> SlashCommandResult:
        name, message = _split_first_word(argument)
        if not (name and (message or chat.attachments)):
            raise Invalid("Name the agent and the task: /dispatch ID TEXT.")
        agent = chat.project.get_agent(name)
        await self._submit_task(chat, agent, message)
        return SlashCommandResult(f"Sent to `{agent.id}`.", focus=agent.id)

    @_register_command("/stop", "Stop this agent and its workers")
    async def _stop_agent(self, chat: CommandContext, _: str) -> str:
        if self._get_view(chat).status not in ("queued", "running", "waiting", "needs-you"):
            return "There is nothing to stop."
        await self.task_service.stop_agent(chat.project.slug, chat.agent.id)
        return "Stopped."

    @_register_command("/status", "Show this agent's settings, and what the team is doing")
    async def _show_status(self, chat: CommandContext, _: str) -> str:
        project = chat.project
        team = [self.agent_queries.build_agent_view(project, agent) for agent in project.agents]
        return render_template("commands/status.md", agent=self._get_view(chat), team=team)

    @_register_command("/compact [WHAT TO KEEP]", "Have the model shorten its history")
    async def _compact_history(self, chat: CommandContext, instructions: str) -> str:
        if not self.engines.get_engine(chat.agent.engine).capabilities.compact:
            raise Invalid(f"{chat.agent.engine} cannot compact. /clear starts a new conversation.")
        conversation_id = self._get_conversation_id(chat)
        await self.store.commit()
        if not records.get_conversation(self.store.database, conversation_id).session:
            return "There is nothing to compact yet."
        await self._submit_task(chat, chat.agent, f"/compact {instructions}".strip(), compact=True)
        return ""

    @_register_command(
        "/plan", "Switch the plan permission on or off: read and plan, but change nothing"
    )
    async def _toggle_plan_mode(self, chat: CommandContext, _: str) -> str:
        if chat.agent.permission == "plan":
            return f"`{chat.agent.id}` always has the `plan` permission, by project.yaml."

        async def toggle_override() -> str:
            update = OverrideUpdate(plan=self._get_view(chat).permission != "plan")
            await self.overrides.update_overrides(chat.project, chat.agent, update)
            return self._get_conversation_id(chat)

        await self._perform_once(chat, toggle_override)
        permission = self._get_view(chat).permission
        if permission == "plan":
            return "From its next turn, the permission is `plan`, for its workers too."
        if any(task.plan_mode for task in self._list_unfinished_tasks(chat)):
            note = "Earlier ones stay in plan mode."
            return f"For new messages, the permission is `{permission}`. {note}"
        return f"From its next turn, the permission is `{permission}`."

    @_register_command("/stats", "Show the tokens and cost of the last 30 days")
    async def _show_stats(self, chat: CommandContext, _: str) -> str:
        database, slug = self.store.database, chat.project.slug
        totals = await usage.list_totals(database, "agent", STATS_DAYS, slug)
        tools = await usage.list_tool_totals(database, STATS_DAYS, slug, chat.agent.id)
        values = {"agent": self._get_view(chat), "totals": totals, "tools": tools}
        return render_template("commands/stats.md", **values, days=STATS_DAYS)

    @_register_command("/save [markdown | jsonl]", "Export this conversation", "format")
    async def _export_conversation(self, chat: CommandContext, format: str) -> SlashCommandResult:
        names = {word: name for name, suffix in SUFFIXES.items() for word in (name, suffix)}
        if not (name := names.get(format.lower() or "markdown")):
            raise Invalid(f"The formats are: {', '.join(SUFFIXES)}.")
        path = f"/api/conversations/{self._get_conversation_id(chat)}/export?format={name}"
        return SlashCommandResult(download=path)

    @_register_command(
        "/schedule [once] DURATION TEXT", "Send the text at that interval, or once after it"
    )
    async def _schedule_message(self, chat: CommandContext, argument: str) -> str:
        return await self._add_schedule(chat, argument, "/schedule 30m Check the build")

    @_register_command("/track DURATION GOAL", "Work on the goal at that interval, until it is met")
    async def _track_goal(self, chat: CommandContext, argument: str) -> str:
        example = "/track 30m Get the build to pass"
        return await self._add_schedule(chat, argument, example, until="goal")

    @_register_command("/schedules", "List this project's schedules")
    async def _list_schedules(self, chat: CommandContext, _: str) -> str:
        return self._render_schedules(self.schedules.list_schedules(chat.project.slug))

    @_register_command("/unschedule ID", "Delete a schedule")
    async def _delete_schedule(self, chat: CommandContext, id: str) -> str:
        if not id:
            raise Invalid("Name the schedule: /unschedule ID. /schedules lists them.")
        self.schedules.delete_schedule(self.schedules.get_schedule(id.lower()))
        return f"Deleted `{id}`."

    async def _add_schedule(
        self, chat: CommandContext, argument: str, example: str, **timing_keys: str
    ) -> str:
        if not (match := _SCHEDULE_ARGUMENT.fullmatch(argument)):
            raise Invalid(f"Give a duration and then the task, such as `{example}`.")

        async def create_schedule() -> str:
            keys = {"in" if match["once"] else "every": match["time"], **timing_keys}
            timing = recurrence.parse_timing(keys)
            draft = self.schedules.draft_schedule(chat.project, chat.agent, match["prompt"], timing)
            return self.schedules.add_schedule(draft).id

        schedule_id = await self._perform_once(chat, create_schedule)
        return self._render_schedules([self.schedules.get_schedule(schedule_id)])

    def _render_schedules(self, schedules: list[Schedule]) -> str:
        return render_template(
            "commands/schedules.md",
            schedules=schedules,
            enabled=self.schedules.enabled,
            local=recurrence.to_local_time,
            text=to_markdown_line,
        )

    async def _submit_task(
        self, chat: CommandContext, agent: Agent, message: str, *, compact: bool = False
    ) -> None:
        async def submit_task() -> str:
            project = self.catalog.get_project(chat.project.slug)
            request = TaskRequest(project, agent, message, chat.attachments, compact=compact)
            return self.coordinator.submit_task(request).id

        await self._perform_once(chat, submit_task)

    async def _perform_once(
        self, chat: CommandContext, action: Callable[[], Awaitable[str]]
    ) -> str:
        key, request = chat.idempotency_key, chat.describe_request()
        return await self.idempotency.perform_once(key, request, action)

    def _get_view(self, chat: CommandContext) -> AgentView:
        return self.agent_queries.build_agent_view(chat.project, chat.agent)

    def _get_conversation_id(self, chat: CommandContext) -> str:
        return self.conversations.get_default_id(chat.project.slug, chat.agent.id)

    def _list_unfinished_tasks(self, chat: CommandContext) -> list[Task]:
        return self.active_tasks.list_agent_tasks(chat.project.slug, chat.agent.id)
