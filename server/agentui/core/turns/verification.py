"""Verifies a task's work after its last turn: the quality gate, `check`, and `merge: auto`."""

import asyncio
from dataclasses import dataclass, replace
from itertools import chain, islice

from agentui.core.turns import quality_gate
from agentui.core.turns.context import TurnContext
from agentui.core.turns.progress import TurnProgress
from agentui.core.turns.working_directory import (
    WorkingDirectory,
    create_conflict_state,
    format_command_output,
)
from agentui.core.vcs.changed_files import ChangedLines, iter_written_lines
from agentui.core.vcs.worktrees import WorktreeService
from agentui.protocol.errors import Conflict
from agentui.protocol.events import Finding, Proof
from agentui.protocol.records import EndState, Worktree
from agentui.store import records
from agentui.store.store import Store
from agentui.system.commands import CommandRunner
from agentui.system.git import Git
from agentui.system.resources import render_template

MAX_FAILED_CHECKS = 2  # times that work is sent back
MAX_FINDINGS = 50


@dataclass(frozen=True)
class VerificationResult:
    """Neither field is set if the work passed."""

    end_state: EndState | None = None
    feedback: str | None = None  # the task gets another turn, with this text


class WorkVerifier:
    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        directory: WorkingDirectory,
        store: Store,
        worktrees: WorktreeService,
    ) -> None:
        self._task, self._project, self._agent = context.task, context.project, context.agent
        self._progress, self._directory = progress, directory
        self._store, self._worktrees = store, worktrees

    async def verify_work(self, runner: CommandRunner) -> VerificationResult:
        worktree = self._directory.worktree
        if not (worktree and self._agent.merge == "auto" and self._agent.check):
            return await self._verify_and_merge(runner)
        merge_lock = self._worktrees.merge_locks[worktree.checkout]
        self._progress.set_activity("Waiting to be checked")
        await self._progress.run_cancellable(merge_lock.acquire())
        try:
            await self._worktrees.sync_with_checkout(self._task, worktree)
            return await self._verify_and_merge(runner)
        finally:
            merge_lock.release()

    async def _verify_and_merge(self, runner: CommandRunner) -> VerificationResult:
        task, worktree = self._task, self._directory.worktree
        if failures := await self._find_failures(runner):
            if task.attempt.failed_checks >= MAX_FAILED_CHECKS:
                return VerificationResult(EndState("error", "check", failures))
            task.attempt.failed_checks += 1
            return VerificationResult(feedback=failures)
        if worktree and not task.end_state:
            if self._agent.merge == "auto" and (end_state := await self._merge_worktree(worktree)):
                return VerificationResult(end_state)
            self._worktrees.mark_verified(worktree)
        return VerificationResult()

    async def _find_failures(self, runner: CommandRunner) -> str | None:
        """Run the gate and `check`, update `task.proof`, and describe what failed for the model."""
        task, agent, directory = self._task, self._agent, self._directory
        changes = await directory.record_changes()
        is_strict = task.options.strict_gate or self._project.quality_gate == "strict"
        findings = []
        if (changes or task.artifacts) and (is_strict or self._project.quality_gate != "off"):
            findings = await asyncio.to_thread(self._inspect_changes, changes)
        if is_strict and task.parent is None and task.turns > 1:
            remaining = await self._find_remaining_worker_findings()
            findings += [finding for finding in remaining if finding not in findings]
        passed, output = None, ""
        if agent.check and not directory.conflict_marker_files:
            result = await directory.run_command(runner, "check", agent.check)
            passed, output = result.succeeded, format_command_output(result)
            if directory.worktree:  # the agent's work is committed, so `check` created these files
                await Git(directory.root).run("clean", "--force", "-d", "--quiet")
        if findings or passed is not None:
            task.proof = replace(task.proof or Proof(), passed=passed, findings=findings)
        if not (passed is False or directory.conflict_marker_files or (is_strict and findings)):
            return None
        return render_template(
            "prompts/faults.md",
            check=agent.check if passed is False else None,
            output=output,
            conflict_marker_files=directory.conflict_marker_files,
            findings=findings if is_strict else [],
        ).strip()

    async def _merge_worktree(self, worktree: Worktree) -> EndState | None:
        self._progress.set_activity("Merging")
        try:
            conflicts = await self._worktrees.merge_worktree(worktree.id, from_own_task=True)
        except Conflict as error:
            return EndState("error", "conflict", str(error))
        if conflicts:
            return create_conflict_state(self._task, conflicts, merging=True)
        self._task.proof = replace(self._task.proof or Proof(), merged=True)
        return None

    async def _find_remaining_worker_findings(self) -> list[Finding]:
        """Return the findings of failed workers that are still in the checkout."""
        await self._store.commit()
        worker_findings = {
            (finding.path, finding.kind, finding.text)
            for task in (await records.list_subtree(self._store.database, self._task.id))[1:]
            if task.proof and not (task.worktree or task.host)
            for finding in task.proof.findings
        }
        root, banned_phrases = self._project.root, self._project.banned_phrases
        return [
            finding
            for path in sorted({path for path, *_ in worker_findings})
            for finding in quality_gate.inspect_lines(
                path, iter_written_lines(root, path, None), banned_phrases
            )
            if (path, finding.kind, finding.text) in worker_findings
        ][:MAX_FINDINGS]

    def _inspect_changes(self, changes: ChangedLines) -> list[Finding]:
        root = None if self._task.host else self._directory.root
        files = [(path, iter_written_lines(root, path, added)) for path, added in changes.items()]
        for artifact in self._task.artifacts:
            files.append((artifact.path, enumerate(artifact.content.split("\n"), 1)))
        findings = (
            quality_gate.inspect_lines(path, lines, self._project.banned_phrases)
            for path, lines in files
        )
        return list(islice(chain.from_iterable(findings), MAX_FINDINGS))
