"""Finds and reads skills: the project's and the user's directories that have a `SKILL.md`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentui.project.files.export_manifest import list_exported_files
from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import search_paths
from agentui.project.model import Skill
from agentui.system.files import STAGING_PREFIX, resolve_symlinks

__all__ = [
    "DIRECTORIES",
    "FILE",
    "Skill",
    "find_skills",
    "list_skill_directories",
    "list_skill_files",
    "read_skill",
]

FILE = "SKILL.md"
# In order of precedence within each searched directory.
DIRECTORIES = tuple(
    f"{tool}/skills" for tool in (".agentui", ".claude", ".agents", ".agent", ".windsurf", ".aiyo")
)


def find_skills(root: Path, cwd: Path, imports: Iterable[Path] = ()) -> dict[str, Skill]:
    """Return skills by name, searching `cwd` up to `root`, then `imports`, then the user's home.

    The first match wins. Unreadable skills, and project skills that are symlinks out of the
    project, are skipped.
    """
    skills: dict[str, Skill] = {}
    exported = list_exported_files(root)
    for directory, boundary in list_skill_directories(root, cwd, imports):
        for file in list_skill_files(directory):
            with suppress(FileError):
                if file not in exported and not search_paths.get_skip_reason(
                    file, resolve_symlinks(boundary)
                ):
                    skill = read_skill(file)
                    skills.setdefault(skill.name, skill)
    return skills


def list_skill_directories(
    root: Path, cwd: Path, imports: Iterable[Path]
) -> list[tuple[Path, Path]]:
    """Return the search directories in order of precedence, each with its symlink boundary."""
    intermediate_directories = [
        directory for directory in (cwd, *cwd.parents) if root in directory.parents
    ]
    return [
        *(
            (directory / name, root)
            for directory in (*intermediate_directories, root)
            for name in DIRECTORIES
        ),
        *(
            (directory / "skills", search_paths.get_symlink_boundary(root, directory))
            for directory in imports
        ),
        *((Path.home() / name, Path("/")) for name in DIRECTORIES),
    ]


def list_skill_files(directory: Path) -> list[Path]:
    """Return each `SKILL.md` up to three levels below `directory`, then its single-file skills."""
    patterns = (f"*/{FILE}", f"*/*/{FILE}", f"*/*/*/{FILE}", "*.md")
    files = (
        file
        for pattern in patterns
        for file in sorted(directory.glob(pattern, case_sensitive=False))
    )
    return [file for file in files if STAGING_PREFIX not in str(file.relative_to(directory))]


def read_skill(file: Path) -> Skill:
    document = frontmatter.read_document(file)
    if not (document.body or document.description):
        raise FileError(file, None, "The skill has no text.")
    has_own_directory = file.name.casefold() == FILE.casefold()
    return Skill(
        name=" ".join(document.get_text("name").split())
        or (file.parent.name if has_own_directory else file.stem),
        description=document.description,
        directory=file.parent,
        body=document.body,
    )
