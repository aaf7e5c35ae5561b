"""The only code that assigns a task's control fields. A test enforces that.

These functions change the record alone. `state_machine.py` derives the task's state from the
fields, stores it and publishes it.
"""

from agentui.core.turns.context import TurnResult
from agentui.protocol.records import Attempt, EndState, Task


def request_turn(task: Task, *, immediately: bool = False) -> None:
    """Without `immediately`, the turn waits until the task's children have ended."""
    task.needs_turn = True
    task.skip_child_wait |= immediately


def mark_interrupted(task: Task, reason: str | None) -> None:
    """Request a turn whose prompt says why the previous one was cut short."""
    task.needs_turn, task.interruption_reason = True, reason


def set_plan_mode(task: Task, enabled: bool) -> None:
    task.plan_mode = enabled


def begin_turn(task: Task, engine_name: str, host: str | None) -> None:
    task.turns += 1
    task.needs_turn = task.skip_child_wait = False
    task.engine, task.host = engine_name, host


def mark_prompt_accepted(task: Task) -> None:
    task.interruption_reason = task.feedback = None


def apply_turn_result(task: Task, result: TurnResult) -> None:
    task.feedback = result.feedback or task.feedback
    task.pending_form = result.form


def discard_form(task: Task) -> None:
    task.pending_form = []


def set_end_state(task: Task, end_state: EndState) -> None:
    """The first `end_state` wins. It applies once the task's turn and children have ended."""
    task.end_state = task.end_state or end_state


def wait_for_usage_limit(task: Task, until: float, *, needs_approval: bool) -> None:
    task.until, task.wait_needs_approval = until, needs_approval


def wait_for_reserve(task: Task, until: float) -> None:
    task.until, task.waits_for_reserve = until, True


def approve_wait(task: Task) -> None:
    task.wait_needs_approval = False


def shift_wait(task: Task, seconds: float) -> None:
    task.until = task.until and task.until + seconds


def clear_wait(task: Task) -> None:
    """End any wait for a usage limit, the reserve or a form."""
    task.until, task.pending_form = None, []
    task.wait_needs_approval = task.waits_for_reserve = False


def ignore_reserve(root: Task) -> None:
    root.ignores_reserve = True


def reopen(task: Task) -> None:
    """Make an ended task unfinished, with its limits reset. An `ok` one gets no turn yet."""
    if task.state != "ok":
        mark_interrupted(task, task.reason or task.state)
    task.end_state = task.error = task.ended = None
    task.skip_child_wait, task.attempt = False, Attempt()
    task.plan_mode = False  # the chat's present setting applies
