"""Runs a project's built-in checks and test cases."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agentui.engines.registry import EngineRegistry
from agentui.project.config.loader import read_project_file
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import search_paths
from agentui.project.model import Project
from agentui.project.snapshot import load_requested_project
from agentui.protocol.errors import Refusal
from agentui.protocol.responses import TaskTree
from agentui.sharing.testing.assertions import parse_assertion
from agentui.sharing.testing.cases import TESTS_DIRECTORY, Case, read_cases
from agentui.sharing.testing.compliance import run_built_in_checks

BUILT_IN = "built in"
INVALID_ASSERTION_MESSAGE = (
    "This is not an assertion. Write one like `API has tool Read`, `dispatches to API` or"
    ' `answer contains "done"`; `agentui test --help` lists them all.'
)

# Runs a prompt to completion on the named agent, or on the default agent if that is None.
PromptRunner = Callable[[Project, str | None, str], Awaitable[TaskTree]]


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    name: str
    file: str = BUILT_IN
    line: int | None = None
    state: Literal["passed", "failed", "skipped"]
    failures: list[str] = field(default_factory=list)
    task: str | None = None


async def run_suite(
    root: Path,
    engines: EngineRegistry,
    paths: Iterable[Path],
    name_filter: str,
    run_prompt: PromptRunner | None,
) -> AsyncIterator[CaseResult]:
    """Yield a result for each check and test case whose name contains `name_filter`.

    If `run_prompt` is None, a case with a prompt is skipped, unless it fails before the prompt.
    """
    try:
        requested = load_requested_project(root, read_project_file(root), engines.names)
        project = requested.restrict_to(requested.grants)
    except FileError as error:
        yield CaseResult(name="The project loads", state="failed", failures=[str(error)])
        return
    for name, messages in run_built_in_checks(project, engines).items():
        if name_filter.casefold() in name.casefold():
            yield CaseResult(name=name, state="failed" if messages else "passed", failures=messages)
    for file in iter_test_files(root, paths):
        display_path = str(file.relative_to(root) if file.is_relative_to(root) else file)
        try:
            cases = read_cases(file)
        except FileError as error:
            failures = [f"Line {error.line}: {error.cause}" if error.line else error.cause]
            yield CaseResult(name=file.stem, file=display_path, state="failed", failures=failures)
            continue
        for case in cases:
            if name_filter.casefold() in case.name.casefold():
                yield await _run_case(case, display_path, project, run_prompt)


def iter_test_files(root: Path, paths: Iterable[Path]) -> Iterator[Path]:
    for path in list(paths) or [root / TESTS_DIRECTORY]:
        if path.is_file():
            yield path
        for file in search_paths.list_files(path):
            if file.suffix.casefold() in search_paths.SUFFIXES and file.stem.casefold() != "readme":
                yield file


async def _run_case(
    case: Case, display_path: str, project: Project, run_prompt: PromptRunner | None
) -> CaseResult:
    failures = [] if case.sentences else ["It asserts nothing. List what must hold under it."]
    run_assertions = []
    for line, sentence in case.sentences:
        label = f"Line {line}, {sentence}"
        if not (assertion := parse_assertion(sentence)):
            failures.append(f"{label}: {INVALID_ASSERTION_MESSAGE}")
        elif assertion.needs_run and not case.prompt:
            failures.append(f"{label}: This needs a `Prompt:` with a task, under the same heading.")
        elif assertion.needs_run:
            run_assertions.append((label, assertion))
        elif failure := assertion.find_failure(project):
            failures.append(f"{label}: {failure}")
    task = None
    if case.prompt and run_prompt and not failures:  # no quota is spent on a test that has failed
        try:
            task = await run_prompt(project, case.agent, case.prompt)
        except Refusal as error:
            failures.append(str(error))
    if task and task.state != "ok":
        failures.append(f"The run ended as {task.state}. {task.error or ''}".strip())
    elif task:
        failures += (
            f"{label}: {failure}"
            for label, assertion in run_assertions
            if (failure := assertion.find_failure(project, task))
        )
        if failures and task.denied:
            failures.append(f"Denied, with nobody to ask: {'; '.join(task.denied)}")
    return CaseResult(
        name=case.name,
        file=display_path,
        line=case.line,
        state="failed" if failures else "skipped" if case.prompt and not task else "passed",
        failures=failures,
        task=task.id if task else None,
    )
