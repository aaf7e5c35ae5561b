"""The line editor: history, completion, keys and the status bar."""

from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from agentui.cli.chat.session import ChatSession
from agentui.cli.terminal.sanitize import sanitize_line
from agentui.protocol.errors import Refusal
from agentui.system.state_directory import StateDirectory


class CommandCompleter(Completer):
    def __init__(self, session: ChatSession) -> None:
        self._session = session

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        with suppress(Refusal):
            for text, description in self._list_candidates(document.text_before_cursor, word):
                yield Completion(
                    sanitize_line(text), -len(word), display_meta=sanitize_line(description)
                )

    def _list_candidates(self, line: str, word: str) -> list[tuple[str, str]]:
        session = self._session
        if word.startswith("@"):
            files = session.client.search_files(session.project.slug, word[1:201])
            return [(f"@{file}", "") for file in files]
        if not line.startswith("/"):
            return []
        if line == word:
            candidates = [
                (f"/{name}", command.summary) for name, command in session.commands.items()
            ]
        else:
            selected = session.commands.get(line.removesuffix(word).strip()[1:].lower())
            candidates = [
                (value, "")
                for value in self._list_argument_values(selected.completes if selected else None)
            ]
        return [
            candidate for candidate in candidates if candidate[0].lower().startswith(word.lower())
        ]

    def _list_argument_values(self, kind: str | None) -> list[str]:
        session = self._session
        if kind == "agent":
            return [agent.id for agent in session.project.agents]
        if kind in ("model", "effort"):
            models = session.client.get_engine(session.agent.engine).models
            values = [
                value
                for model in models
                for value in ([model.id] if kind == "model" else model.efforts)
            ]
            return list(dict.fromkeys([*values, "default"]))
        return ["markdown", "jsonl"] if kind == "format" else []


def create_line_editor(session: ChatSession) -> PromptSession[str]:
    bindings, last_error = KeyBindings(), [""]

    @bindings.add("s-tab", filter=~has_completions)
    def _toggle_plan_mode(_: KeyPressEvent) -> None:
        try:
            session.client.run_slash_command(session.project.slug, session.agent.id, "/plan")
            session.refresh()
        except Refusal as error:
            last_error[0] = str(error)

    @bindings.add("escape", "enter")
    def _insert_newline(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    def format_toolbar() -> str:
        return sanitize_line(
            f"{session.format_status_bar()} · {last_error[0] or 'Shift-Tab plan · /help'}"
        )

    history = StateDirectory.locate().path / "history"
    history.mkdir(mode=0o700, exist_ok=True)
    return PromptSession(
        lambda: f"{session.agent.id}> ",
        history=FileHistory(history / session.project.slug),
        completer=ThreadedCompleter(CommandCompleter(session)),
        key_bindings=bindings,
        bottom_toolbar=format_toolbar,
    )
