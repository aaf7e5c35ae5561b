"""Parses and evaluates the assertion sentences of a test."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agentui.project.config.tool_lists import normalize_tool_name
from agentui.project.formats.yaml_tree import normalize_key
from agentui.project.instructions.workflows import load_workflows
from agentui.project.model import Project
from agentui.protocol.errors import Invalid, NotFound
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import PERMISSIONS
from agentui.protocol.text import summarize_line

CheckResult = tuple[bool, str]  # whether the condition is true, and the actual state

_SUBJECT = r"(?:(?:the )?agent )?[`\"'\u201c*]*(?P<agent>[\w-]+)[`\"'\u201d*]*"
_NEGATION = r"(?:does not|doesn['\u2019]t|never|should not|must not)"
_AUXILIARY = rf"(?:(?P<no>{_NEGATION}) |should |must )?"
_HAS = rf"{_SUBJECT} {_AUXILIARY}(?:has|have|uses?)(?P<none> no)?(?: the)?"
_QUOTED = re.compile(r"\"(.*)\"\.?|'(.*)'\.?|`(.*)`\.?|\u201c(.*)\u201d\.?|\u2018(.*)\u2019\.?")
_VALUE = r"(?P<value>[^\s(]+(?:\(.*\)\S?)?|[\"`\u201c][^\"`]+[\"`\u201d]\.?)"


@dataclass(frozen=True)
class Assertion:
    kind: str
    agent: str
    value: str
    negated: bool

    @property
    def needs_run(self) -> bool:
        return self.kind in _RUN_CHECKS

    def find_failure(self, project: Project, task: TaskTree | None = None) -> str | None:
        """Return a failure message or None. An unknown name fails even if `negated` is set.

        Otherwise a typo in a negated assertion would pass.
        """
        try:
            if task and self.needs_run:
                is_true, details = _RUN_CHECKS[self.kind](self, project, task)
            else:
                is_true, details = _CONFIG_CHECKS[self.kind](self, project)
        except (Invalid, NotFound) as error:
            return summarize_line(str(error), 300)
        return details if is_true == self.negated else None


def parse_assertion(sentence: str) -> Assertion | None:
    for kind, pattern in _SENTENCE_PATTERNS:
        if match := pattern.fullmatch(" ".join(sentence.split())):
            groups = match.groupdict()
            raw_value = groups.get("value") or ""
            quoted = _QUOTED.fullmatch(raw_value)
            value = "".join(quoted.groups("")) if quoted else raw_value.removesuffix(".")
            negated = bool(groups.get("no")) != bool(groups.get("none"))
            if value.strip() or "value" not in groups:
                return Assertion(kind, groups.get("agent") or "", value, negated)
    return None


def _check_agent_exists(assertion: Assertion, project: Project) -> CheckResult:
    ids = ", ".join(agent.id for agent in project.agents)
    return bool(project.find_agent(assertion.agent)), f"The agents are: {summarize_line(ids, 300)}."


def _check_engine(assertion: Assertion, project: Project) -> CheckResult:
    engine = project.get_agent(assertion.agent).engine
    return normalize_key(engine) == normalize_key(assertion.value), f"Its engine is {engine}."


def _check_model(assertion: Assertion, project: Project) -> CheckResult:
    agent = project.get_agent(assertion.agent)
    model = agent.models.get(agent.engine, "")
    details = f"Its model is {model or 'the default'}, on the engine {agent.engine}."
    return model.casefold() == assertion.value.casefold(), details


def _check_permission(assertion: Assertion, project: Project) -> CheckResult:
    if assertion.value.casefold() not in PERMISSIONS:
        raise Invalid(f"The permissions are: {', '.join(PERMISSIONS)}.")
    permission = project.get_agent(assertion.agent).permission
    return permission == assertion.value.casefold(), f"Its permission is {permission}."


def _check_tool(assertion: Assertion, project: Project) -> CheckResult:
    tools, expected = project.get_agent(assertion.agent).tools, normalize_tool_name(assertion.value)
    names = [normalize_tool_name(name) or name for name in tools or ()]
    if not expected and assertion.value not in names:
        raise Invalid(f"No engine has a tool {assertion.value!r}.")
    if tools is None:
        return True, "It has no `tools` list, so it has every tool."
    base = (expected or assertion.value).partition("(")[0]
    is_true = (expected or assertion.value) in names or base in names
    # A pattern such as `Bash(git:*)` fails both "has Bash" and "does not have Bash".
    is_true |= assertion.negated and any(name.startswith(f"{expected}(") for name in names)
    return is_true, f"Its tools are: {', '.join(tools) or 'none'}."


def _check_skill(assertion: Assertion, project: Project) -> CheckResult:
    agent = project.get_agent(assertion.agent)
    loaded_names = [skill.name for skill in agent.skill_texts]
    names = [*loaded_names, *(skill.directory.name for skill in agent.skill_texts)]
    is_true = normalize_key(assertion.value) in map(
        normalize_key, [*names, *agent.skills] if assertion.negated else names
    )
    listed_names = ", ".join(agent.skills) or "none"
    return (
        is_true,
        f"It lists {listed_names}, and of those {', '.join(loaded_names) or 'none'} can be found.",
    )


def _check_parent(assertion: Assertion, project: Project) -> CheckResult:
    parents = project.get_agent(assertion.agent).parents
    return project.get_agent(
        assertion.value
    ).id in parents, f"Its parents are: {', '.join(parents) or 'none'}."


def _check_workflow_exists(assertion: Assertion, project: Project) -> CheckResult:
    names = list(load_workflows(project))
    return assertion.value.lstrip(
        "/"
    ).casefold() in names, f"The workflows are: {', '.join(names)}."


def _check_rule_exists(assertion: Assertion, project: Project) -> CheckResult:
    names = [rule.name for rule in project.rules]
    return normalize_key(assertion.value) in map(
        normalize_key, names
    ), f"The rules are: {', '.join(names) or 'none'}."


def _check_dispatch(assertion: Assertion, project: Project, task: TaskTree) -> CheckResult:
    dispatched_ids = dict.fromkeys(_iter_dispatched_agents(task))
    details = f"It dispatched to {', '.join(dispatched_ids) or 'nobody'}."
    return (
        project.get_agent(assertion.value).id in dispatched_ids
        if assertion.value
        else bool(dispatched_ids)
    ), details


def _iter_dispatched_agents(task: TaskTree) -> Iterator[str]:
    for child in task.children:
        if child.state != "rejected":
            yield child.agent or ""
            yield from _iter_dispatched_agents(child)


def _check_answer_contains(assertion: Assertion, project: Project, task: TaskTree) -> CheckResult:
    return assertion.value.casefold() in " ".join(task.result.casefold().split()), _describe_answer(
        task
    )


def _check_answer_matches(assertion: Assertion, project: Project, task: TaskTree) -> CheckResult:
    pattern = assertion.value[1:-1] if re.fullmatch("/.+/", assertion.value) else assertion.value
    try:
        return bool(re.search(pattern, task.result, re.MULTILINE)), _describe_answer(task)
    except re.PatternError as error:
        raise Invalid(f"This is not a regular expression: {error}.") from None


def _describe_answer(task: TaskTree) -> str:
    return f"The answer was: {summarize_line(' '.join(task.result.split()), 300)}"


_CONFIG_CHECKS: dict[str, Callable[[Assertion, Project], CheckResult]] = {
    "exists": _check_agent_exists,
    "engine": _check_engine,
    "model": _check_model,
    "permission": _check_permission,
    "tool": _check_tool,
    "skill": _check_skill,
    "parent": _check_parent,
    "workflow": _check_workflow_exists,
    "rule": _check_rule_exists,
}
_RUN_CHECKS: dict[str, Callable[[Assertion, Project, TaskTree], CheckResult]] = {
    "dispatch": _check_dispatch,
    "contains": _check_answer_contains,
    "matches": _check_answer_matches,
}
_ANSWER = rf"(?:the |its )?(?:answer|reply|response|result|output) {_AUXILIARY}"
_SENTENCE_PATTERNS = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in (
        ("dispatch", rf"(?:it )?{_AUXILIARY}dispatch(?:es)?(?P<none> nothing| to nobody)?\.?"),
        ("dispatch", rf"(?:it )?{_AUXILIARY}dispatch(?:es)? to(?: agent)? {_VALUE}"),
        ("contains", rf"{_ANSWER}contains?:? (?P<value>.+)"),
        ("matches", rf"{_ANSWER}match(?:es)?:? (?P<value>.+)"),
        ("exists", rf"{_SUBJECT} {_AUXILIARY}exists?\.?"),
        *(
            (kind, rf"(?:the )?{kind} {_VALUE} {_AUXILIARY}exists?\.?")
            for kind in ("workflow", "rule")
        ),
        *(
            (kind, rf"{_HAS} {kind}:? {_VALUE}")
            for kind in ("engine", "model", "permission", "tool", "skill", "parent")
        ),
    )
]
