"""Keeps each schedule attached to its project when the project's root or slug changes."""

from pathlib import Path

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.catalog.relocation import Relocation
from agentui.core.schedules.service import ScheduleService
from agentui.core.state.conversations import ConversationService
from agentui.protocol.records import Schedule
from agentui.system.files import resolve_symlinks


def relocate_schedules(
    catalog: ProjectCatalog, conversations: ConversationService, schedules: ScheduleService
) -> None:
    """A schedule follows a proven move. It is paused if the directory may be another project."""
    relocations = catalog.relocator.pop_relocations()
    entries = {entry.slug: entry for entry in catalog.list_entries()}
    slugs = {
        str(entry.root): entry.slug
        for entry in entries.values()
        if entry.project and not entry.team
    }
    team_slugs = {
        unregistered.slug
        for unregistered in catalog.unregistered.by_key.values()
        if unregistered.team
    }
    for schedule in list(schedules.by_id.values()):
        before = schedule.project, schedule.root
        is_confirmed = _apply_relocations(schedule, relocations)
        entry = entries.get(schedule.project)
        if schedule.root in slugs and schedule.project not in team_slugs:
            schedule.project = slugs[schedule.root]
        elif entry and entry.project and _is_vacated(Path(schedule.root), entry.root):
            schedule.root, is_confirmed = str(entry.root), False
        if schedule.continues and schedule.project != before[0]:
            schedule.continues = conversations.get_default_id(schedule.project, schedule.agent)
        if not is_confirmed and schedule.state == "active":
            notice = (
                f"Paused: {schedule.root} may not be the project that this schedule was created"
                " for. Resume the schedule to run it there."
            )
            schedules.pause_schedule(schedule, notice)
        elif (schedule.project, schedule.root) != before:
            schedules.save_schedule(schedule)


def _apply_relocations(schedule: Schedule, relocations: list[Relocation]) -> bool:
    """Update `schedule.root`. Return False if another directory replaced its project."""
    for relocation in relocations:
        if (relocation.slug, str(relocation.old_root)) == (schedule.project, schedule.root):
            if not relocation.new_root:
                return False
            schedule.root = str(relocation.new_root)
    return True


def _is_vacated(old_root: Path, new_root: Path) -> bool:
    return old_root != new_root and (
        not old_root.exists() or resolve_symlinks(old_root) == new_root
    )
