"""A turn's streaming messages: their deltas, their tags, and the whole text at their end."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal

from agentui.core.turns.actions import ActionDispatcher
from agentui.protocol.events import Delta, Event, Message, Span, TagSeen, Withdrawn
from agentui.protocol.tags import Tag, TagParser
from agentui.store.store import Store

Role = Literal["assistant", "thinking"]


class ReplyStream:
    def __init__(
        self, store: Store, log: Callable[[Event], None], actions: ActionDispatcher
    ) -> None:
        self._store, self._log, self._actions = store, log, actions
        self._ids: dict[Role, int] = {}
        self._thoughts: list[str] = []
        self._parser = TagParser()
        self._spans: dict[int, Span] = {}
        self._paragraphs: list[str] = []

    @property
    def text(self) -> str:
        return "\n\n".join(self._paragraphs)

    def add_delta(self, delta: Delta) -> None:
        delta.message = self._ids.setdefault(delta.role, self._store.seq + 1)
        self._log(delta)
        if delta.role == "thinking":
            self._thoughts.append(delta.text)
        elif tags := self._parser.feed(delta.text):
            self._handle_tags(tags, delta.message)

    def withdraw_message(self, event: Withdrawn) -> None:
        if event.role in self._ids:
            event.message = self._ids[event.role]
            self._log(event)
            self._clear_message(event.role)
            if event.role == "assistant":
                self._actions.handle_message_withdrawn()

    def end_messages(self) -> None:
        if id := self._ids.get("thinking"):
            self._log(Message(id=id, role="thinking", text="".join(self._thoughts)))
            self._clear_message("thinking")
        if id := self._ids.get("assistant"):
            self._handle_tags(self._parser.finish(), id)
            text = self._parser.text
            spans = [self._spans[start] for start in sorted(self._spans)]
            self._log(Message(id=id, role="assistant", text=text, spans=spans))
            self._paragraphs.append(text)
            self._clear_message("assistant")
            self._actions.handle_message_kept()

    def _handle_tags(self, tags: list[Tag], message: int) -> None:
        for tag in tags:
            child = self._actions.handle_tag(tag)
            if tag.status in ("mentioned", "quoted"):
                self._spans.pop(tag.span.start, None)
            else:
                span = self._spans[tag.span.start] = replace(tag.span, child=child)
                self._log(TagSeen(message=message, span=span))

    def _clear_message(self, role: Role) -> None:
        del self._ids[role]
        if role == "thinking":
            self._thoughts = []
        else:
            self._parser, self._spans = TagParser(), {}


def recover_partial_messages(drafts: Iterable[Delta | TagSeen]) -> list[Message]:
    """The messages that were streaming when the server stopped, as far as they were shown."""
    deltas: dict[int, list[Delta]] = defaultdict(list)
    spans: dict[int, dict[int, Span]] = defaultdict(dict)
    for draft in drafts:
        if isinstance(draft, Delta):
            deltas[draft.message].append(draft)
        else:
            spans[draft.message][draft.span.start] = draft.span
    return [
        Message(
            id=id,
            role=first.role,
            text="".join(delta.text for delta in (first, *rest)),
            spans=[span for span in spans[id].values() if span.end is not None],
            project=first.project,
            agent=first.agent,
            conversation=first.conversation,
            run=first.run,
            task=first.task,
        )
        for id, (first, *rest) in deltas.items()
    ]
