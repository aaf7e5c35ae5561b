"""The unfinished tasks. They live in memory; a task that has ended is only in the store."""

import time
from collections import defaultdict
from collections.abc import Iterator

from agentui.protocol.events import TaskChanged
from agentui.protocol.ids import generate_id
from agentui.protocol.records import DispatchRef, RunOptions, Task, to_event
from agentui.protocol.states import UNFINISHED, Reason, State
from agentui.protocol.text import summarize_line
from agentui.store import records
from agentui.store.store import Store

AgentKey = tuple[str, str]


def to_agent_key(project: str, agent: str) -> AgentKey:
    return project, agent.casefold()


class ActiveTasks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.tasks: dict[str, Task] = {}
        self.stale_agents: dict[AgentKey, Task] = {}  # agents whose node may be out of date
        self._workers: dict[str, dict[str, float]] = defaultdict(dict)  # see `record_tool_use`
        self._children: dict[str | None, dict[str, Task]] = defaultdict(dict)
        self._by_agent: dict[AgentKey, dict[str, Task]] = defaultdict(dict)

    async def load(self) -> None:
        for task in await records.list_unfinished_tasks(self._store.database):
            self.add_task(task)

    def create_task(
        self, project: str, agent: str, conversation: str, prompt: str, parent: Task | None = None
    ) -> Task:
        """A task that is not yet stored: moving it to its first state does that."""
        id = generate_id()
        task = Task(
            id=id,
            task=id,
            project=project,
            agent=agent,
            conversation=conversation,
            run=parent.run if parent else id,
            parent=parent.id if parent else None,
            sender=parent.agent if parent else None,
            options=parent.options if parent else RunOptions(),
            schedule=parent.schedule if parent else None,
            position=self._store.seq + 1,
            prompt=prompt,
            title=summarize_line(prompt),
            created=time.time(),
        )
        self.add_task(task)
        return task

    def add_task(self, task: Task) -> None:
        self.tasks[task.id] = task
        self._children[task.parent][task.id] = task
        self._by_agent[to_agent_key(task.project, task.agent)][task.id] = task

    def set_state(self, task: Task, state: State, reason: Reason | None = None) -> None:
        """Stores the task, and publishes an event if its state changed."""
        self._store.save_record(task)
        # An end state is always published: a resumed task may at once end as it did before.
        if task.seq and state in UNFINISHED and (task.state, task.reason) == (state, reason):
            return
        task.state, task.reason = state, reason
        if self._owns_label(task):
            self.update_label(task)
        self.publish_task(task)
        if state not in UNFINISHED:
            self._remove_task(task)

    def publish_task(self, task: Task) -> None:
        task.error_summary = summarize_line(task.error) if task.error else ""
        event = to_event(TaskChanged, task)
        self._store.append_event(event)
        task.seq, task.at = event.seq, event.at
        self._store.save_record(task)
        if task.state != "rejected":
            self.stale_agents[to_agent_key(task.project, task.agent)] = task
        waiters = [self.get_parent(task), *(self.list_dependents(task) if task.ended else ())]
        for waiter in filter(None, waiters):
            self.stale_agents.setdefault(to_agent_key(waiter.project, waiter.agent), waiter)

    def get_parent(self, task: Task) -> Task | None:
        return self.tasks.get(task.parent or "")

    def get_root(self, task: Task) -> Task:
        return self.tasks[task.run]

    def list_children(self, task: Task) -> list[Task]:
        return list(self._children.get(task.id, {}).values())

    def has_children(self, task: Task) -> bool:
        return bool(self._children.get(task.id))

    def list_subtree(self, task: Task) -> list[Task]:
        """The task and its descendants, each after its parent."""
        family = [task]
        for member in family:
            family += self.list_children(member)
        return family

    def check_prerequisites(self, task: Task) -> tuple[bool, str | None]:
        """Returns whether a prerequisite is unfinished, and the label of one that failed."""
        awaited, parent = False, self.get_parent(task)
        if parent and not task.turns:
            for label, id in zip(task.prerequisite_labels, task.after, strict=True):
                if id in self.tasks:
                    awaited = True
                elif id in parent.failed_children:
                    return False, label
        return awaited, None

    def list_dependents(self, task: Task) -> list[Task]:
        siblings = self._children[task.parent].values() if task.label else ()
        return [sibling for sibling in siblings if task.id in sibling.after]

    def update_label(self, task: Task) -> None:
        """Updates the task's entry in its parent's `labels`."""
        if task.label and (parent := self.get_parent(task)):
            parent.labels[task.label.casefold()] = DispatchRef(
                task=task.id,
                agent=task.agent,
                conversation=task.conversation if task.turns else "",
                worktree=task.worktree,
            )

    def remove_label(self, task: Task) -> None:
        if task.label and self._owns_label(task):
            del self.tasks[task.parent or ""].labels[task.label.casefold()]

    def _owns_label(self, task: Task) -> bool:
        parent = self.get_parent(task)
        reference = parent.labels.get(task.label.casefold()) if parent and task.label else None
        return reference is not None and reference.task == task.id

    def record_tool_use(self, task: Task) -> None:
        """The task is using a tool. Only the last two to do so in a checkout are kept."""
        if not (task.worktree or task.host):
            workers = self._workers[task.project]
            workers.pop(task.id, None)
            workers[task.id] = time.time()
            if len(workers) > 2:
                del workers[next(iter(workers))]

    def is_only_tool_user(self, task: Task) -> bool:
        """Whether no other task has used a tool in the checkout since this one started."""
        others = (when for id, when in self._workers[task.project].items() if id != task.id)
        return all(when < (task.started or 0) for when in others)

    def iter_lineage(self, task: Task) -> Iterator[Task]:
        """The task and then its ancestors."""
        link: Task | None = task
        while link:
            yield link
            link = self.get_parent(link)

    def has_project(self, project: str) -> bool:
        return any(slug == project for slug, _ in self._by_agent)

    def list_agent_tasks(self, project: str, agent: str) -> list[Task]:
        return list(self._by_agent.get(to_agent_key(project, agent), {}).values())

    def list_conversation_tasks(self, task: Task) -> list[Task]:
        tasks = self.list_agent_tasks(task.project, task.agent)
        return [other for other in tasks if other.conversation == task.conversation]

    def _remove_task(self, task: Task) -> None:
        if task.label and (parent := self.get_parent(task)):
            if task.state == "ok":
                parent.failed_children.pop(task.id, None)
            else:
                parent.failed_children[task.id] = task.state
        del self.tasks[task.id]
        self._children.pop(task.id, None)
        del self._children[task.parent][task.id]
        key = to_agent_key(task.project, task.agent)
        del self._by_agent[key][task.id]
        if not self._by_agent[key]:
            del self._by_agent[key]
