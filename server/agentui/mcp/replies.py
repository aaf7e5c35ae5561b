"""The tools' results. A model reads them, so they are short."""

from pydantic import BaseModel

from agentui.protocol.events import Event, Question, TaskChanged, ToolCall
from agentui.protocol.responses import AgentView, TaskTree
from agentui.protocol.states import UNFINISHED, Permission, Reason, State, Status
from agentui.protocol.text import summarize_line, truncate_middle

MAX_RESULT = 24_000  # characters, as for a parent


class Agent(BaseModel):
    name: str
    role: str
    parents: list[str]
    status: Status


class Agents(BaseModel):
    project: str
    agents: list[Agent]


class Details(Agent):
    workers: list[str]
    engine: str
    model: str | None
    effort: str | None
    permission: Permission
    fallback: list[str]
    activity: str


class Child(BaseModel):
    task_id: str
    agent: str | None
    state: State
    error: str | None


class Task(Child):
    reason: Reason | None
    result: str
    denied: list[str]
    questions: list[str]
    children: list[Child]
    unmerged: list[str] = []  # worktrees that hold work of its run
    note: str | None


def build_agent_summary(view: AgentView) -> Agent:
    return Agent(name=view.id, role=view.role, parents=view.parents, status=view.status)


def build_agent_details(view: AgentView, team: list[AgentView]) -> Details:
    workers = [agent.id for agent in team if view.id in agent.parents]
    derived = {"name": view.id, "workers": workers}
    copied = {name: getattr(view, name) for name in Details.model_fields if name not in derived}
    return Details.model_validate(derived | copied)


def build_task_reply(
    tree: TaskTree, questions: list[Question], *, dispatched: bool = False
) -> Task:
    note = None
    if dispatched and tree.state in UNFINISHED:
        note = "Dispatched. End your turn, and its result will come with your next one."
    elif questions:
        note = "Only the user can answer its questions, in the page that `agentui open` shows."
    elif tree.state in UNFINISHED:
        note = "It is still at work. Call get_task to wait for it."
    return Task(
        task_id=tree.id,
        agent=tree.agent,
        state=tree.state,
        reason=tree.reason,
        result=truncate_middle(tree.result, MAX_RESULT, "; get_task with `whole` gives them"),
        error=tree.error,
        denied=tree.denied,
        questions=[summarize_line(question.title) for question in questions],
        children=[
            Child(task_id=child.id, agent=child.agent, state=child.state, error=child.error)
            for child in tree.children
        ],
        note=note,
    )


def describe_progress(event: Event) -> str | None:
    match event:
        case TaskChanged():
            return f"{event.agent}: {event.state}"
        case ToolCall():
            return summarize_line(f"{event.agent}: {event.name} {event.title}", 120)
        case Question(state="open"):
            return summarize_line(f"{event.agent} needs you: {event.title}", 120)
    return None
