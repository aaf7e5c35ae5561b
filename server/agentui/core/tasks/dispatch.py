"""Creates the child task for a dispatch. One that cannot run is created as rejected."""

from collections.abc import Mapping

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.conversations import ConversationService
from agentui.core.tasks import transitions
from agentui.core.turns.context import DispatchRequest
from agentui.project.model import Project
from agentui.protocol import durations
from agentui.protocol.records import DispatchRef, EndState, Task
from agentui.protocol.tags import parse_labels
from agentui.protocol.text import summarize_line

MAX_LABEL = 64


class _Rejected(Exception):
    pass


def create_child_task(
    active_tasks: ActiveTasks,
    conversations: ConversationService,
    project: Project,
    parent: Task,
    request: DispatchRequest,
) -> Task:
    """Adds the child to `active_tasks`, for the state machine to advance."""
    attributes = request.attributes
    name, root = attributes.get("agent", ""), active_tasks.get_root(parent)
    agent = project.find_agent(name)
    child = active_tasks.create_task(
        project.slug, agent.id if agent else summarize_line(name, 80), "", request.prompt, parent
    )
    root.attempt.tasks += 1
    if root.attempt.tasks >= project.max_tasks:
        limit = f"The run reached its limit of {project.max_tasks} tasks (max_tasks)."
        transitions.set_end_state(
            child, EndState("rejected", "max_tasks", f"{limit} Resume it to allow as many again.")
        )
        return child
    try:
        _assign_label(parent, child, attributes.get("id", ""))  # so that its dependants are skipped
        if problem := request.syntax_error or _find_rejection_reason(project, active_tasks, child):
            raise _Rejected(f"{problem} {_describe_valid_targets(project, active_tasks, parent)}")
        _read_attributes(parent, child, attributes)
    except _Rejected as rejected:
        transitions.set_end_state(child, EndState("rejected", None, f"Not sent. {rejected}"))
        child.conversation, child.after, child.prerequisite_labels = "", [], []
        return child
    child.conversation = child.conversation or conversations.get_default_id(
        project.slug, child.agent
    )
    child.worktree = request.worktree_id or child.worktree
    return child


def _assign_label(parent: Task, child: Task, text: str) -> None:
    if not text:
        return
    if len(parse_labels(text)) != 1 or len(text) > MAX_LABEL:
        raise _Rejected(f"Its id must be one word of at most {MAX_LABEL} characters.")
    holder = parent.labels.get(text.casefold())
    if holder and parent.failed_children.get(holder.task) != "rejected":
        raise _Rejected(f"An earlier dispatch has the id {text!r}. Use a new one.")
    child.label = text
    parent.labels[text.casefold()] = DispatchRef(task=child.id, agent=child.agent)


def _read_attributes(parent: Task, child: Task, attributes: Mapping[str, str]) -> None:
    def get_earlier_dispatch(label: str) -> DispatchRef:
        if label in parent.labels and parent.labels[label].task != child.id:
            return parent.labels[label]
        known = ", ".join(
            name for name, reference in parent.labels.items() if reference.task != child.id
        )
        raise _Rejected(f"No earlier dispatch has the id {label!r}. Ids so far: {known or 'none'}.")

    child.prerequisite_labels = parse_labels(attributes.get("after", ""))
    child.after = [get_earlier_dispatch(label).task for label in child.prerequisite_labels]
    if label := attributes.get("continues", "").casefold():
        first = get_earlier_dispatch(label)
        if first.agent != child.agent or not first.conversation:
            raise _Rejected("`continues` must name a dispatch to the same agent that has run.")
        child.conversation, child.pinned = first.conversation, True
        child.worktree = first.worktree
    if text := attributes.get("timeout"):
        try:
            child.timeout = durations.parse_duration(text)
        except ValueError as error:
            raise _Rejected(f"Its timeout {error}.") from None


def _find_rejection_reason(project: Project, active_tasks: ActiveTasks, child: Task) -> str | None:
    _, parent, *ancestors = active_tasks.iter_lineage(child)
    sender, agent = project.find_agent(parent.agent), project.find_agent(child.agent)
    if not child.agent:
        return "It names no agent."
    if agent is None:
        return f"There is no agent {child.agent!r}."
    if sender is None or sender.id not in agent.parents:
        return f"{agent.id} is not a worker of {parent.agent}."
    if any(project.find_agent(task.agent) is agent for task in ancestors):
        return f"{agent.id} is already waiting on this task, so that would be a loop."
    if not child.prompt:
        return "Its task is empty."
    return None


def _describe_valid_targets(project: Project, active_tasks: ActiveTasks, parent: Task) -> str:
    sender = project.find_agent(parent.agent)
    ancestors = {task.agent.casefold() for task in active_tasks.iter_lineage(parent)}
    children = project.list_children(sender) if sender else []
    names = [child.id for child in children if child.id.casefold() not in ancestors]
    return f"Valid agents: {', '.join(names)}." if names else "There is no agent to dispatch to."
