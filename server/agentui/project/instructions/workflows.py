"""Workflows: Markdown prompt templates, each run as a slash command with arguments."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import search_paths
from agentui.project.model import Project
from agentui.protocol.text import summarize_line
from agentui.system.resources import TEMPLATES

DIRECTORIES = ("workflows", "commands")
PREFIX = "workflow:"  # selects a workflow that has the name of a built-in command

_INVOCATION = re.compile(rf"/(?:{PREFIX})?([\w:.-]+)(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d)\]|\$(\d)(?!\w|[.,]\d)|\$ARGUMENTS\b|\{\{ ?args ?\}\}")
_ARGUMENT = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


@dataclass(frozen=True, kw_only=True)
class Workflow:
    name: str
    description: str
    hint: str  # the syntax of its arguments
    body: str

    def fill_arguments(self, arguments: str) -> str:
        """Substitute `arguments` for the placeholders, and append them if any word is unused."""
        words = ["".join(groups) for groups in _ARGUMENT.findall(arguments)]
        unused_indexes = set(range(len(words)))

        def get_replacement(placeholder: re.Match[str]) -> str:
            if (index := self._get_argument_index(placeholder)) is None:
                unused_indexes.clear()
                return arguments
            unused_indexes.discard(index)
            return words[index] if 0 <= index < len(words) else placeholder[0]

        text = _PLACEHOLDER.sub(get_replacement, self.body).strip()
        return f"{text}\n\n{arguments}" if unused_indexes else text

    def convert_placeholders(
        self, all_arguments: str, format_argument: Callable[[int], str]
    ) -> str:
        """Return `body` with its placeholders in another tool's syntax."""
        return _PLACEHOLDER.sub(
            lambda placeholder: (
                all_arguments
                if (index := self._get_argument_index(placeholder)) is None
                else format_argument(index)
            ),
            self.body,
        )

    def _get_argument_index(self, placeholder: re.Match[str]) -> int | None:
        """Return the zero-based index of `placeholder`'s argument, or None for all arguments."""
        if placeholder[2]:
            return int(placeholder[2]) - (0 if re.search(r"\$0(?![\w.])", self.body) else 1)
        return int(placeholder[1]) if placeholder[1] else None


def get_workflow_name(directory: Path, file: Path) -> str:
    """`git/commit.md` is `git:commit`."""
    name = ":".join(file.relative_to(directory).with_suffix("").parts)
    return re.sub(r"[^\w:.-]+", "-", name).casefold()


def read_workflow(directory: Path, file: Path) -> Workflow:
    document = frontmatter.read_document(file)
    if not document.body:
        raise FileError(file, None, "The workflow has no text.")
    return Workflow(
        name=get_workflow_name(directory, file),
        description=summarize_line(document.description or document.body.lstrip("# "), 120),
        hint=summarize_line(document.get_text("argument_hint"), 60) or "[TEXT]",
        body=document.body,
    )


def load_workflows(project: Project) -> dict[str, Workflow]:
    """Return workflows by name. An unreadable one is skipped; `project.warnings` reports it."""
    workflows = {}
    for name, location in _locate_workflows(project).items():
        with suppress(FileError):
            workflows[name] = read_workflow(*location)
    return workflows


def expand_workflow(project: Project, message: str) -> str | None:
    """Return the expanded prompt if `message` invokes a workflow, or else None."""
    invocation = _INVOCATION.fullmatch(message)
    location = _locate_workflows(project).get(invocation[1].casefold()) if invocation else None
    return (
        read_workflow(*location).fill_arguments((invocation[2] or "").strip())
        if invocation and location
        else None
    )


def _locate_workflows(project: Project) -> dict[str, tuple[Path, Path]]:
    """Return `(directory, file)` by name. Precedence: the project's, imported, then built-in."""
    built_in_directory = TEMPLATES / "workflows"
    locations: dict[str, tuple[Path, Path]] = {}
    built_in_locations = [
        (built_in_directory, file) for file in search_paths.list_files(built_in_directory)
    ]
    for location in (*search_paths.iter_documents(project, *DIRECTORIES), *built_in_locations):
        locations.setdefault(get_workflow_name(*location), location)
    return locations
