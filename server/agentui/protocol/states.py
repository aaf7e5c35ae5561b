"""The states of tasks and agents, the permission levels, and the failure reasons."""

from typing import Literal

State = Literal[
    "queued", "running", "waiting", "ok", "error", "cancelled", "interrupted", "skipped", "rejected"
]
UNFINISHED: frozenset[State] = frozenset({"queued", "running", "waiting"})
RESUMABLE: frozenset[State] = frozenset({"error", "cancelled", "interrupted"})

Status = Literal["idle", "queued", "running", "waiting", "needs-you", "ok", "error", "stopped"]

Permission = Literal["plan", "ask", "edit", "full"]
PERMISSIONS: tuple[Permission, ...] = ("plan", "ask", "edit", "full")  # narrowest first

Billing = Literal["subscription", "api"]

Failure = Literal[
    "usage_limit",  # the plan's usage window is exhausted
    "logged_out",
    "missing",  # the program is not in PATH, or is too old
    "down",  # the provider is unreachable, overloaded or rate limiting
    "crashed",
    "stalled",
    "unsupported",  # the engine cannot enforce the agent's permission or tools
    "lost_session",  # the engine does not know the session that it was asked to resume
    "offline",  # the host disconnected before it received the turn
    "cut_off",  # the host disconnected during the turn
    "failed",
]

Reason = (
    Failure
    | Literal[
        # queued
        "held",
        # waiting (also `usage_limit`)
        "workers",
        "prerequisites",
        "answers",
        "host",
        "reserve",
        # error (also any failure)
        "blocked",
        "max_rounds",
        "max_tasks",
        "max_usage",
        "timeout",
        "setup",
        "check",
        "conflict",
        # cancelled
        "stopped",
        "parent_ended",
        "withdrawn",
        "steered",
        "abandoned",
    ]
)


def is_resumable(state: State, reason: Reason | None) -> bool:
    """A message that became a steer, and a dispatch that its parent abandoned, are not."""
    return state in RESUMABLE and reason not in ("steered", "abandoned")
