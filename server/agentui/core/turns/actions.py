"""Performs the actions that the tags in one turn's reply request."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.memories import ProjectMemories
from agentui.core.turns.context import DispatchRequest, TurnCallbacks, TurnContext
from agentui.core.turns.progress import TurnProgress
from agentui.project.model import Agent
from agentui.protocol.events import Artifact, Choice, Notice, Option
from agentui.protocol.records import EndState, Task
from agentui.protocol.tags import Tag, parse_labels

MAX_QUESTIONS = 5

SYNTAX_ERRORS = {
    "unclosed": "Its <dispatch> tag was never closed with </dispatch>.",
    "unopened": 'A </dispatch> had no opening tag like <dispatch agent="ID"> before it.',
    "trapped": "It is inside a code fence that was never closed. Write tags bare.",
}

type TagHandler = Callable[[TurnContext, Tag], None]
type DispatchKey = tuple[object, ...]  # equal for a dispatch and its exact repetition


class ActionDispatcher:
    """`tag_handlers` adds tags by name. They are deferred, like `<blocked>`."""

    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        callbacks: TurnCallbacks,
        active_tasks: ActiveTasks,
        memories: ProjectMemories,
        tag_handlers: Mapping[str, TagHandler],
    ) -> None:
        self._context, self._task, self._progress = context, context.task, progress
        self._callbacks, self._active_tasks, self._memories = callbacks, active_tasks, memories
        self._immediate_handlers = {
            "dispatch": self._handle_dispatch,
            "remember": self._handle_remember,
        }
        # These run once their message can no longer be withdrawn.
        self._deferred_handlers: dict[str, Callable[[Tag], None]] = {
            "blocked": self._handle_blocked,
            "artifact": self._handle_artifact,
            "questions": self._handle_questions,
            **{name: partial(handler, context) for name, handler in tag_handlers.items()},
        }
        self._deferred_tags: list[Tag] = []
        self._dispatched: list[tuple[DispatchKey, Task]] = []  # by the message that is streaming
        self._orphans: dict[DispatchKey, list[Task]] = defaultdict(list)
        self.end_state: EndState | None = None
        self.form: list[Choice] = []

    def handle_tag(self, tag: Tag) -> str | None:
        """Return the id of the child task that `tag` created, if any."""
        if handler := self._immediate_handlers.get(tag.span.name):
            return handler(tag)
        if tag.status in ("whole", "unclosed"):
            self._deferred_tags.append(tag)
        return None

    def handle_message_kept(self) -> None:
        for tag in self._deferred_tags:
            self._deferred_handlers[tag.span.name](tag)
        self._deferred_tags, self._dispatched = [], []

    def handle_message_withdrawn(self) -> None:
        """The engine will replay the message. Its children keep running for the replay to adopt."""
        for key, child in self._dispatched:
            self._orphans[key].append(child)
            self._active_tasks.remove_label(child)
        self._deferred_tags, self._dispatched = [], []

    def cancel_orphans(self) -> None:
        orphans = [child for children in self._orphans.values() for child in children]
        self._orphans.clear()
        for child in reversed(orphans):  # dependents first, so that none is reported as skipped
            if unfinished_child := self._active_tasks.tasks.get(child.id):
                self._callbacks.cancel_child(unfinished_child)

    def has_pending_children(self) -> bool:
        return any(
            not child.end_state or child.end_state.reason != "abandoned"
            for child in self._active_tasks.list_children(self._task)
        )

    def dispatch_child(self, request: DispatchRequest) -> Task:
        child = self._callbacks.dispatch_child(self._task, request)
        if child.reason == "max_tasks":
            self.end_state = EndState("error", "max_tasks", child.error)
        return child

    def _handle_dispatch(self, tag: Tag) -> str | None:
        attributes, prompt = tag.span.attributes, tag.body.strip()
        if tag.status == "opened":
            if (agent := self._find_worker(attributes)) and "after" not in attributes:
                self._callbacks.prewarm_child(self._context, agent)
            return None
        if tag.status == "quoted":
            if prompt and (agent := self._find_worker(attributes)):
                text = f"Not sent: this dispatch to {agent.id} is inside a code fence."
                notice = Notice(kind="not_sent", text=text, to=agent.id, prompt=prompt)
                self._progress.emit_event(notice)
            return None
        references = map(self._task.labels.get, parse_labels(attributes.get("after", "")))
        prerequisite_ids = [reference and reference.task for reference in references]
        key = (tag.status, prompt, *sorted(attributes.items()), *prerequisite_ids)
        if self._orphans.get(key):
            child = self._orphans[key].pop(0)
            self._active_tasks.update_label(child)
        else:
            request = DispatchRequest(attributes, prompt, SYNTAX_ERRORS.get(tag.status))
            child = self.dispatch_child(request)
        self._dispatched.append((key, child))
        return child.id

    def _find_worker(self, attributes: dict[str, str]) -> Agent | None:
        agent = self._context.project.find_agent(attributes.get("agent", ""))
        return agent if agent and self._context.agent.id in agent.parents else None

    def _handle_remember(self, tag: Tag) -> None:
        if tag.status == "whole" and (text := tag.body.strip()):
            self._memories.add_memory(self._task, text)

    def _handle_blocked(self, tag: Tag) -> None:
        reason = tag.body.strip() or "no reason was given"
        self.end_state = EndState("error", "blocked", f"Blocked: {reason}")

    def _handle_artifact(self, tag: Tag) -> None:
        path = tag.span.attributes.get("path")
        if tag.status == "whole" and path:
            others = [artifact for artifact in self._task.artifacts if artifact.path != path]
            self._task.artifacts = [*others, Artifact(path, tag.body.removeprefix("\n"))]
            self._task.artifact_count = len(self._task.artifacts)
        else:
            cause = "was never closed" if path else "has no path"
            self._progress.emit_event(Notice(text=f"An <artifact> was not kept, since it {cause}."))

    def _handle_questions(self, tag: Tag) -> None:
        if not self._context.may_ask_questions:
            return
        lines = [re.sub(r"^\s*(?:[-*]|\d+[.)])\s+", "", line) for line in tag.body.splitlines()]
        rows = [[cell.strip() for cell in line.split("|") if cell.strip()] for line in lines]
        self.form = [
            Choice(question=question, options=[Option(label=label) for label in options])
            for question, *options in [row for row in rows if row][:MAX_QUESTIONS]
        ]
