"""Stores each project's approved grants, and requests approval for escalations."""

import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from agentui.core.state.questions import OpenQuestions
from agentui.project.trust.grants import Grants, list_escalations, restrict_to_approved
from agentui.project.trust.identity import Identity
from agentui.protocol.events import Answer, Question
from agentui.store.store import Store

MAX_NOTES = 10


@dataclass(frozen=True)
class TrustRecord:
    """Stored by directory and never deleted: saving an empty registry must approve nothing."""

    slug: str  # empty until the first review
    approved: Grants
    denied: tuple[str, ...]
    pending: tuple[str, ...] = ()  # the changes that await an answer
    identity: Identity | None = None


@dataclass
class _PendingApproval:
    question: Question
    requested: Grants


_RECORD = TypeAdapter(TrustRecord)


def list_trusted_roots(store: Store) -> list[Path]:
    """Of every project that there has been."""
    return list(map(Path, store.list_setting_keys("trust:")))


class TrustStore:
    def __init__(
        self, store: Store, questions: OpenQuestions, on_answer: Callable[[], None]
    ) -> None:
        self._store, self._questions, self._on_answer = store, questions, on_answer
        self._records: dict[Path, TrustRecord] = {}
        self._pending_approvals: dict[Path, _PendingApproval] = {}

    def get_record(self, root: Path) -> TrustRecord | None:
        if root not in self._records and (
            stored := self._store.get_setting(f"trust:{root}", TrustRecord)
        ):
            self._records[root] = stored
        return self._records.get(root)

    def list_records(self) -> dict[Path, TrustRecord]:
        roots = list_trusted_roots(self._store)
        return {root: record for root in roots if (record := self.get_record(root))}

    def get_slug_owner(self, slug: str) -> Path | None:
        """Returns the directory that last had `slug`, whose history is stored under it."""
        return Path(root) if (root := self._store.get_setting(f"slug:{slug}", str)) else None

    def approve_grants(self, root: Path, slug: str, approved: Grants) -> None:
        record = self.get_record(root) or TrustRecord(slug, approved, ())
        self._save_record(root, replace(record, slug=slug, approved=approved))

    def review_grants(self, root: Path, slug: str, requested: Grants) -> tuple[Grants, list[str]]:
        """What is in force, and a note on each thing that is not. Asks about what is new.

        What was narrowed stays narrowed, so going back is a widening like any other.
        """
        record = self.get_record(root) or TrustRecord(
            slug, requested, ()
        )  # listing it was the approval
        effective = restrict_to_approved(root, record.approved, requested)
        changes = list_escalations(root, effective, requested)
        denied = set(record.denied)
        record = replace(
            record,
            slug=slug,
            approved=effective,
            denied=tuple(change for change in changes if change in denied),
            pending=tuple(change for change in changes if change not in denied),
        )
        self._save_record(root, record)
        approval = self._pending_approvals.get(root)
        if approval and (approval.question.project, approval.question.changes) == (slug, changes):
            approval.requested = requested
        else:
            self.withdraw_question(root)
            if not denied.issuperset(changes):
                self._request_approval(root, slug, requested, changes)
        notes = [
            f"{'Denied, so not in force' if change in denied else 'Waits for your approval'}"
            f": {change}"
            for change in changes[:MAX_NOTES]
        ]
        if len(changes) > MAX_NOTES:
            notes.append(f"{len(changes) - MAX_NOTES} more changes are not in force.")
        return effective, notes

    def replace_record(self, root: Path, record: TrustRecord) -> None:
        """For another directory at `root`, to which an open question must not apply."""
        self.withdraw_question(root)
        self._save_record(root, record)

    def set_identity(self, root: Path, identity: Identity) -> None:
        if (record := self.get_record(root)) and not identity.is_empty():
            if record.identity and not identity.project_id:  # `mv` may have just deleted its file
                identity = replace(identity, project_id=record.identity.project_id)
            self._save_record(root, replace(record, identity=identity))

    def withdraw_question(self, root: Path) -> None:
        if approval := self._pending_approvals.pop(root, None):
            self._questions.withdraw_question(approval.question.id)

    def withdraw_other_questions(self, roots: Collection[Path]) -> None:
        for root in self._pending_approvals.keys() - roots:
            self.withdraw_question(root)

    def _request_approval(
        self, root: Path, slug: str, requested: Grants, changes: list[str]
    ) -> None:
        title = f"An edit on disk widens what {slug} may do"
        question = Question(
            id=secrets.token_hex(8), project=slug, kind="change", title=title, changes=changes
        )
        self._pending_approvals[root] = _PendingApproval(question, requested)
        self._questions.ask_question(question, lambda answer: self._handle_answer(root, answer))

    def _handle_answer(self, root: Path, answer: Answer) -> None:
        approval, record = self._pending_approvals.pop(root), self._records[root]
        if answer.allow:
            self._save_record(
                root, replace(record, approved=approval.requested, denied=(), pending=())
            )
        else:
            self._save_record(
                root, replace(record, denied=tuple(approval.question.changes), pending=())
            )
        self._on_answer()

    def _save_record(self, root: Path, record: TrustRecord) -> None:
        if record != self._records.get(root):
            self._records[root] = record
            if record.slug:
                self._store.set_setting(f"slug:{record.slug}", str(root))
            self._store.set_setting(f"trust:{root}", _RECORD.dump_python(record, mode="json"))
