"""Which queued task may take a turn now, and in which conversation."""

from collections import Counter
from collections.abc import Callable, Iterable

from agentui.core.state.active_tasks import to_agent_key
from agentui.core.state.conversations import list_candidate_conversations
from agentui.project.model import Project
from agentui.protocol.records import Task


def is_unsent(task: Task) -> bool:
    """Whether `task` is a message of the user's that its agent has not been given."""
    return not (task.parent or task.turns or task.schedule)


def needs_slot(task: Task) -> bool:
    """A user's message never waits for a slot behind workers."""
    return task.parent is not None or task.options.unattended


def select_next_task(
    tasks: Iterable[Task], running: list[Task], project_of: Callable[[Task], Project | None]
) -> tuple[Task, str] | None:
    """The oldest one that has a free conversation, and a slot if it needs one.

    `project_of` gives none for a project that cannot run anything at present.
    """
    busy = {task.conversation for task in running}
    slots = Counter(task.project for task in running if needs_slot(task))
    turns = Counter(to_agent_key(task.project, task.agent) for task in running)
    projects: dict[str, Project | None] = {}  # by run
    queued = [task for task in tasks if task.state == "queued" and task.reason != "held"]
    for task in sorted(queued, key=lambda task: task.position):
        if task.run not in projects:
            projects[task.run] = project_of(task)
        project = projects[task.run]
        if project is None or (slots[task.project] >= project.max_workers and needs_slot(task)):
            continue
        agent = project.find_agent(task.agent)
        if agent is None:
            return task, task.conversation  # to be told so
        if turns[to_agent_key(task.project, task.agent)] < agent.parallel:
            for conversation in list_candidate_conversations(task, agent):
                if conversation not in busy:
                    return task, conversation
    return None
