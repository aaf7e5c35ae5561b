"""A live tree of a run's tasks, on stderr."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from agentui.cli.terminal import formatting
from agentui.cli.terminal.run_monitor import RunDisplay
from agentui.cli.terminal.sanitize import sanitize_line
from agentui.protocol.events import Delta, Event, TaskChanged, ToolCall, TurnEnded
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import UNFINISHED


class TaskTreeDisplay(RunDisplay):
    """`render` replaces the default drawing, and can include `render_rows()`."""

    def __init__(
        self,
        *,
        verbose: bool = False,
        console: Console | None = None,
        render: Callable[[], Group] | None = None,
    ) -> None:
        super().__init__(verbose=verbose)
        self.console = console or Console(stderr=True)
        self.color = not self.console.no_color
        self._activities: dict[str | None, str] = {}
        self._render = render or (lambda: Group(*self.render_rows(self.console.height - 2)))
        self._live: Live | None = None
        # rich's own refresh thread races with a print, which leaves stale lines on the screen.
        self.lock = threading.RLock()
        self._stopped = threading.Event()

    def start(self) -> None:
        self._live = Live(
            console=self.console,
            get_renderable=self._render,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start(refresh=True)
        self._stopped = threading.Event()
        threading.Thread(target=self._redraw, args=(self._live, self._stopped), daemon=True).start()

    def _redraw(self, live: Live, stopped: threading.Event) -> None:
        while not stopped.wait(0.08):
            with self.lock:
                if not stopped.is_set():
                    live.refresh()

    def print(self, *renderables: RenderableType) -> None:
        with self.lock:
            self.console.print(*renderables)

    def stop(self) -> None:
        self._stopped.set()
        with self.lock:
            if self._live:
                self._live.stop()

    def print_summary(self, tasks: list[TaskTree]) -> None:
        # Errors follow in full, so each row says what its task was.
        self.tasks, self._activities = {task.id: replace(task, error=None) for task in tasks}, {}
        self.console.print(Group(*self.render_rows(len(tasks)), ""))

    def print_line(self, text: str) -> None:
        self.print(Text(sanitize_line(text), "dim"))

    def handle_event(self, event: Event) -> None:
        self.record_activity(event)
        super().handle_event(event)

    def record_activity(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._activities[event.task] = f"{event.name} {event.title}"
        elif isinstance(event, Delta | TurnEnded):
            self._activities.pop(event.task, None)

    def render_rows(self, max_rows: int) -> list[Text]:
        """If there are more than `max_rows` tasks, finished ones are omitted."""
        children: dict[str | None, list[TaskChanged]] = {}
        for task in list(self.tasks.values()):  # a copy, since a thread draws
            children.setdefault(task.parent, []).append(task)

        def walk_children(parent: str | None, depth: int) -> Iterator[tuple[int, TaskChanged]]:
            for task in children.get(parent, []):
                yield depth, task
                yield from walk_children(task.id, depth + 1)

        rows = list(walk_children(None, 0))
        if len(rows) <= max_rows:
            return [self._render_row(*row) for row in rows]
        visible_rows = [row for row in rows if row[1].state in UNFINISHED][: max(max_rows - 1, 1)]
        overflow_row = Text(f"… and {len(rows) - len(visible_rows)} more", "dim")
        return [*(self._render_row(*row) for row in visible_rows), overflow_row]

    def _render_row(self, depth: int, task: TaskChanged) -> Text:
        symbol, color = (
            formatting.STATE_SYMBOLS.get(task.state, "■"),
            formatting.STATE_COLORS.get(task.state, ""),
        )
        detail = task.error or self._activities.get(task.id) or task.title
        return Text.assemble(
            (f"{'  ' * depth}{symbol} ", color),
            (sanitize_line(task.agent or ""), "bold"),
            f" {formatting.format_state(task)} {formatting.format_elapsed(task)}".rstrip() + "  ",
            (sanitize_line(detail), "dim"),
            no_wrap=True,
            overflow="ellipsis",
        )
