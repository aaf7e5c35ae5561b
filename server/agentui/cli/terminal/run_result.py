"""Finishes `run` and `resume`: prints the result, writes artifacts and sets the exit code."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from agentui.cli.options import print_json
from agentui.cli.terminal import formatting
from agentui.cli.terminal.run_monitor import RunDisplay, monitor_run, warn_about_unmerged_work
from agentui.cli.terminal.sanitize import print_stderr, print_stdout, sanitize_line
from agentui.client import Client
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import RESUMABLE
lazy from agentui.cli.terminal.artifact_paths import is_protected_artifact
lazy from agentui.cli.terminal.task_tree import TaskTreeDisplay
lazy from agentui.project.files.artifacts import write_artifacts
lazy from agentui.protocol.errors import Invalid

EXIT_OK, EXIT_FAILED, EXIT_DENIED, EXIT_STOPPED = 0, 1, 3, 130


def choose_display(*, verbose: bool) -> RunDisplay:
    """Call it before the run starts: a Ctrl-C while rich loads would leave it running."""
    is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return TaskTreeDisplay(verbose=verbose) if is_live else RunDisplay(verbose=verbose)


def finish_run_and_exit(
    client: Client,
    root: TaskTree,
    display: RunDisplay,
    *,
    as_json: bool,
    artifacts: Path | None = None,
) -> NoReturn:
    try:
        root = monitor_run(client, root, display)
    except KeyboardInterrupt:  # a second Ctrl-C does not wait for the run to stop
        sys.exit(EXIT_STOPPED)
    tasks = [task for _, task in formatting.walk_task_tree(root)]
    display.print_summary(tasks)
    if as_json:
        print_json(root)
    elif root.result and root.state == "ok":
        print_stdout(root.result.rstrip("\n"))
    _print_failures(root, tasks)
    warn_about_unmerged_work(client, root)
    if root.state in RESUMABLE:
        print_stderr(f"Resume with: agentui resume {root.id}")
    if artifacts:
        _write_run_artifacts(artifacts, tasks)
    elif paths := {artifact.path: None for task in tasks for artifact in task.artifacts}:
        print_stderr(
            sanitize_line(
                f"Artifacts, kept in the page (see --write-artifacts): {', '.join(paths)}"
            )
        )
    if root.state == "ok":
        sys.exit(EXIT_DENIED if any(task.denied for task in tasks) else EXIT_OK)
    sys.exit(EXIT_STOPPED if root.state == "cancelled" else EXIT_FAILED)


def _print_failures(root: TaskTree, tasks: list[TaskTree]) -> None:
    for task in tasks:
        if task.state != "ok" and (task is root or task.error):
            cause = task.error or task.title
            if task is not root:  # the rest was written for its parent
                cause = cause.partition("\n")[0].removesuffix(":")
            print_stderr(f"{task.agent} {formatting.format_state(task)}: {cause}")
        is_in_error = (
            task is root and task.reason == "check" and "quality gate" in (task.error or "")
        )
        for finding in task.proof.findings if task.proof and not is_in_error else ():
            location = f"{finding.path}:{finding.line}"
            print_stderr(sanitize_line(f"Quality gate, {finding.kind}: {location}: {finding.text}"))


def _write_run_artifacts(directory: Path, tasks: list[TaskTree]) -> None:
    """If two artifacts have the same path, the one whose task ended later is written."""
    ordered = sorted(tasks, key=lambda task: task.ended or 0)
    artifacts = [artifact for task in ordered for artifact in task.artifacts]
    # The user has not reviewed these paths, unlike those that the page writes.
    for artifact in artifacts:
        if is_protected_artifact(directory, artifact.path):
            raise Invalid(
                f"Nothing was written: the artifact {artifact.path} would configure an agent or "
                "git. Review it in the page, and write it from there."
            )
    for path in write_artifacts(directory, artifacts, replace=False):
        print_stderr(f"Wrote {path}")
    if not artifacts:
        print_stderr("The run made no artifacts.")
