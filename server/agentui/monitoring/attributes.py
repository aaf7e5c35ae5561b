"""The event fields that may be exported: ids, names, states and numbers.

Logs and traces take their fields only from here. Titles, results, errors and tool input are
omitted, since any of them can contain a prompt or a secret.
"""

from dataclasses import asdict

from agentui.protocol.events import Event, Question, Retry, TaskChanged, TurnEnded
from agentui.protocol.masking import mask_secrets

AttributeValue = str | int | float


def get_agent_label(event: Event) -> str:
    """Return the agent's name, or "" for a rejected task, whose name is arbitrary model output."""
    rejected = isinstance(event, TaskChanged) and event.state == "rejected"
    return "" if rejected else event.agent or ""


def get_attributes(event: Event) -> dict[str, AttributeValue]:
    attributes: dict[str, AttributeValue | None] = {
        "project": event.project,
        "agent": get_agent_label(event) or None,
        "run": event.run,
        "task": event.task,
    }
    match event:
        case TaskChanged():
            attributes |= _get_fields(event, "parent", "state", "reason", "engine", "turns")
        case TurnEnded():
            attributes |= _get_fields(event, "outcome", "engine", "model", "seconds") | asdict(
                event.usage
            )
        case Question():
            attributes |= {"question": event.id} | _get_fields(event, "kind", "state")
        case Retry():
            attributes |= _get_fields(event, "attempt", "delay")
    if model := attributes.get("model"):  # the only free-form value from a user or an engine
        attributes["model"] = mask_secrets(str(model))
    return {name: value for name, value in attributes.items() if value is not None}


def _get_fields(event: Event, *names: str) -> dict[str, AttributeValue | None]:
    return {name: getattr(event, name) for name in names}
