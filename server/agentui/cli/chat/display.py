"""Displays a run in a chat: the agent's messages and tool calls, and a line for each worker."""

import click
from rich.console import Console, Group
from rich.text import Text

from agentui.cli.chat.markdown import MarkdownStream, RenderedMarkdown
from agentui.cli.terminal import formatting
from agentui.cli.terminal.prompts import colorize_diff
from agentui.cli.terminal.run_monitor import RunDisplay
from agentui.cli.terminal.sanitize import print_stdout, sanitize_line, sanitize_text
from agentui.cli.terminal.task_tree import TaskTreeDisplay
from agentui.protocol.events import (
    Delta,
    Event,
    Message,
    TagSeen,
    TaskChanged,
    ToolCall,
    ToolResult,
    Withdrawn,
)
from agentui.protocol.states import UNFINISHED
from agentui.protocol.text import summarize_line, truncate_middle

MAX_DIFF_LENGTH = 4000  # characters. An approval prompt shows the full diff.


class PlainChatDisplay(RunDisplay):
    """For a dumb terminal: streams the text, with no escape sequences."""

    def __init__(self) -> None:
        super().__init__()
        self._printed_lengths: dict[int, int] = {}  # characters, by message
        self._mid_line = False

    def handle_event(self, event: Event) -> None:
        super().handle_event(event)
        is_root = event.task == event.run
        match event:
            case Delta(role="assistant") if is_root:
                id = event.message
                self._printed_lengths[id] = self._printed_lengths.get(id, 0) + len(event.text)
                self.write_text(event.text)
            case Message(role="assistant") if is_root:
                self.write_text(event.text[self._printed_lengths.pop(event.id, 0) :])
                self.end_message()
            case Withdrawn(role="assistant") if is_root:
                self.end_message()
                self.print_line("The engine withdrew that text.")
            case ToolCall() if is_root:
                self.print_line(f"{event.name} {event.title}")
                if event.diff:
                    self.print_diff(truncate_middle(event.diff, MAX_DIFF_LENGTH))
            case ToolResult(failed=True) if is_root:
                self.print_line(f"  failed: {event.output[:200]}")

    def handle_task_change(self, task: TaskChanged) -> None:
        if task.parent and task.state not in UNFINISHED:
            detail = task.error or summarize_line(task.summary, 60)
            self.print_line(f"{task.agent} {formatting.format_state(task)}: {detail}")
        else:
            super().handle_task_change(task)

    def write_text(self, text: str) -> None:
        if text:
            click.echo(sanitize_text(text), nl=False)
            self._mid_line = not text.endswith("\n")

    def end_message(self) -> None:
        if self._mid_line:
            self.write_text("\n")

    def stop(self) -> None:
        self.end_message()

    def print_line(self, text: str) -> None:
        self.end_message()
        print_stdout(f"[{sanitize_line(text)}]")

    def print_diff(self, diff: str) -> None:
        print_stdout(diff.rstrip("\n"))


class RichChatDisplay(PlainChatDisplay):
    """Finished blocks scroll away. Below them, the last one, the workers and the status bar."""

    def __init__(self, console: Console, status_bar: str) -> None:
        super().__init__()
        self.color, self._console, self._stream = not console.no_color, console, MarkdownStream()
        self._status_bar = Text(
            sanitize_line(f"{status_bar} · Ctrl-C stops"), "reverse", no_wrap=True
        )
        self._tree = TaskTreeDisplay(console=console, render=self._render)
        self._tree.tasks = self.tasks

    def start(self) -> None:
        self._tree.start()

    def stop(self) -> None:
        self.end_message()
        self._tree.stop()

    def handle_event(self, event: Event) -> None:
        if event.task == event.run and isinstance(event, TagSeen | Message):
            spans = [event.span] if isinstance(event, TagSeen) else event.spans
            self._stream.spans = self._stream.spans | {span.start: span for span in spans}
        self._tree.record_activity(event)
        with self._tree.lock:
            super().handle_event(event)

    def write_text(self, text: str) -> None:
        # One delta late, so that the tag events for the text have arrived.
        self._print_markdown(self._stream.pop_finished_blocks())
        self._stream.tail += text

    def end_message(self) -> None:
        stream, self._stream = self._stream, MarkdownStream()
        self._print_markdown(stream.format_tail() if stream.tail else "")

    def print_line(self, text: str) -> None:
        self._tree.print_line(f"· {text}")

    def print_diff(self, diff: str) -> None:
        self._tree.print(Text.from_ansi(colorize_diff(diff)))

    def _print_markdown(self, markdown: str) -> None:
        if markdown.strip():
            self._tree.print(RenderedMarkdown(markdown), "")

    def _render(self) -> Group:
        max_rows = max(self._console.height // 2 - 1, 1)
        return Group(
            RenderedMarkdown(self._stream.format_tail(), max_rows),
            *self._tree.render_rows(max_rows),
            self._status_bar,
        )
