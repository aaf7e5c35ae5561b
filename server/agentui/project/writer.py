"""Writes an edit of project.yaml together with its new files, or writes nothing on failure."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from agentui.project.config.edits import Data
from agentui.project.config.loader import PROJECT_FILE, parse_project, read_project_file
from agentui.project.formats.yaml_edit import edit_yaml
from agentui.project.formats.yaml_tree import FileError
from agentui.project.snapshot import load_requested_project
from agentui.project.trust.grants import Grants
from agentui.protocol.errors import Conflict, Invalid
from agentui.system.files import confine_path, create_files, write_atomic

# Maps the previously approved grants and the requested grants to the new approved grants.
ApprovalPolicy = Callable[[Grants, Grants], Grants]


def change_project(
    root: Path, engines: Collection[str], edit: Callable[[Data], None], files: Mapping[Path, bytes]
) -> Grants:
    """Apply `edit` to project.yaml, create `files`, and return the grants that it now requests."""
    old_text = read_project_file(root)
    parse_project(root, old_text, engines)  # `edit` requires a valid file
    new_text = edit_yaml(root / PROJECT_FILE, old_text, edit)
    with create_files(files):
        try:
            requested = load_requested_project(root, new_text, engines).grants
        except FileError as error:
            raise Invalid(error.cause) from None  # its line number refers to unsaved text
        if read_project_file(root) != old_text:
            raise Conflict(f"{root / PROJECT_FILE} was saved by someone else just now. Try again.")
        if new_text != old_text:
            write_atomic(confine_path(root, PROJECT_FILE), new_text.encode())
    return requested
