"""Monitors a run until it ends: displays it, answers its questions, and stops it on Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from agentui.cli.terminal import formatting, prompts
from agentui.cli.terminal.sanitize import print_stderr, sanitize_line
from agentui.client import Client, Unreachable
from agentui.protocol.events import Event, Notice, Question, Reset, Retry, TaskChanged, ToolCall
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import UNFINISHED


class RunDisplay:
    """Prints only waits, notices and retries, or with `verbose` a line for each step."""

    color = False

    def __init__(self, *, verbose: bool = False) -> None:
        self.verbose = verbose
        self.tasks: dict[str, TaskChanged] = {}
        self.reset_seq = 0  # the seq of the latest reset

    def start(self) -> None:
        """Start drawing on the terminal."""

    def stop(self) -> None:
        """Stop drawing, before a prompt or at the end of the run."""

    def print_summary(self, tasks: list[TaskTree]) -> None:
        """Print the final states of `tasks`."""

    def print_line(self, text: str) -> None:
        print_stderr(sanitize_line(text))

    def handle_event(self, event: Event) -> None:
        agent = event.agent
        match event:
            case TaskChanged():
                previous = self.tasks.get(event.id)
                self.tasks[event.id] = event
                if not previous or formatting.format_state(previous) != formatting.format_state(
                    event
                ):
                    self.handle_task_change(event)
            case Notice():
                self.print_line(f"{agent}: {event.text}")
            case Retry():
                self.print_line(f"{agent} retries: {event.cause}")
            case ToolCall() if self.verbose:
                self.print_line(f"{agent}: {event.name} {event.title}")

    def handle_task_change(self, task: TaskChanged) -> None:
        if self.verbose or task.until or task.reason in ("held", "host"):
            self.print_line(
                f"{task.agent} {formatting.format_state(task)}: {task.error or task.title}"
            )


def warn_about_unmerged_work(client: Client, root: TaskTree) -> None:
    """An answer that says "done" must not hide that the work is not in the user's checkout."""
    if worktree_ids := {
        task.worktree for _, task in formatting.walk_task_tree(root) if task.worktree
    }:
        for worktree in client.list_worktrees(root.project or ""):
            if worktree.id in worktree_ids and (
                description := formatting.describe_unmerged_work(worktree)
            ):
                name = formatting.get_worktree_name(worktree)
                print_stderr(f"Not merged: {name}, with {description}.")
                print_stderr(f"Review it with: agentui worktree diff {name}")


def monitor_run(client: Client, root: TaskTree, display: RunDisplay) -> TaskTree:
    """Follow the run from the snapshot `root`, and return the final one. Ctrl-C stops the run."""
    run_id = root.id
    try:
        with _interrupt_on_sigterm():
            while root.state in UNFINISHED:
                _stream_run(client, root, display)
                root = client.get_task(run_id)
            return root
    except KeyboardInterrupt:
        print_stderr("\nStopping…")
        return client.stop_task(run_id)
    except Unreachable as error:
        raise Unreachable(f"{error}\nGo on with: agentui resume {run_id}") from None


def _stream_run(client: Client, root: TaskTree, display: RunDisplay) -> None:
    """Return when the run ends, or when its snapshot must be reloaded."""
    run_id, tasks = root.id, [task for _, task in formatting.walk_task_tree(root)]
    try:
        display.start()
        for task in tasks:
            display.handle_event(task)
        # After a reset, that seq may itself be too old to replay.
        after = max(display.reset_seq, *(task.seq for task in tasks))
        with client.stream_events(after=after) as events:
            _resolve_questions(client, run_id, display)
            for event in events:
                if isinstance(event, Reset):
                    display.reset_seq = event.seq
                    return
                if event.run != run_id:
                    continue
                display.handle_event(event)
                if isinstance(event, Question) and event.state == "open":
                    _resolve_questions(client, run_id, display)
                if display.tasks[run_id].state not in UNFINISHED:
                    return
            raise Unreachable("The server stopped.")
    finally:
        display.stop()


def _resolve_questions(client: Client, run_id: str, display: RunDisplay) -> None:
    while questions := client.list_run_questions(run_id):
        display.stop()
        prompts.resolve_question(client, questions[0], color=display.color)
        display.start()


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
