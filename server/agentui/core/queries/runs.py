"""Views of a run: its tree of tasks, and its timeline."""

from collections import Counter

from agentui.protocol.errors import NotFound
from agentui.protocol.events import Question, TaskChanged
from agentui.protocol.records import Task, to_event
from agentui.protocol.responses import Phase, TaskTree, TimelineRow
from agentui.protocol.states import UNFINISHED
from agentui.store import records
from agentui.store.store import Store


def to_task_tree(task: Task) -> TaskTree:
    return to_event(TaskTree, task, children=[])


async def get_task_tree(store: Store, id: str) -> TaskTree:
    await store.commit()
    trees = {task.id: to_task_tree(task) for task in await records.list_subtree(store.database, id)}
    for tree in trees.values():
        if tree.parent in trees:
            trees[tree.parent].children.append(tree)
    return trees[id]


async def get_timeline(store: Store, run: str) -> list[TimelineRow]:
    bars: dict[str, TimelineRow] = {}
    asking = Counter[str]()
    for event in await records.list_run_events(store.database, run):
        if isinstance(event, TaskChanged):
            bar = bars.setdefault(event.id, TimelineRow(event, []))
            bar.task = event
        elif isinstance(event, Question) and event.task in bars:
            bar = bars[event.task]
            asking[event.task] += 1 if event.state == "open" else -1
        else:
            continue
        if bar.phases and bar.phases[-1].end is None:
            bar.phases[-1].end = event.at
        if bar.task.state == "running" and asking[bar.task.id] > 0:
            bar.phases.append(Phase("waiting", "answers", event.at))
        elif bar.task.state in UNFINISHED:
            bar.phases.append(Phase(bar.task.state, bar.task.reason, event.at))
    if not bars:
        raise NotFound(f"There is no run {run!r}.")
    return list(bars.values())
