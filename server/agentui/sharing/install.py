"""Lists a source's skills, the access that each requests, and the directory to install to."""

import re
from dataclasses import dataclass
from pathlib import Path

from agentui.project.formats import frontmatter
from agentui.project.formats.frontmatter import Document
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions.skills import DIRECTORIES, FILE, read_skill
from agentui.protocol.errors import Invalid, NotFound
from agentui.sharing.file_tree import FileTree, read_tree, walk_files
from agentui.sharing.sources import Source
from agentui.system.files import confine_path, resolve_symlinks

_SKILL_NAME = re.compile(r"\w[\w. -]{0,63}")
_ACCESS_KEY = re.compile(r"tool|permission|hook|mcp|capabilit|sandbox|network")
_SCRIPT_SUFFIXES = (
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".sh",
    ".bash",
    ".rb",
    ".pl",
    ".ps1",
    ".bat",
)
_INLINE_COMMAND = re.compile(r"!`([^`\n]+)`|^```!\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class SkillCandidate:
    name: str
    description: str
    tree: FileTree
    requested_access: list[str]  # its declared permissions, inline commands and executables


def get_skills_directory(root: Path | None) -> Path:
    """Return the project's skills directory, or the user's if `root` is None."""
    return confine_path(root, DIRECTORIES[0]) if root else Path.home() / DIRECTORIES[0]


def to_directory_name(name: str) -> str:
    """Convert `name` to the kebab-case that editors require."""
    return "-".join(re.findall(r"[^\W_]+", name.casefold())) or "unnamed"


def list_candidates(
    source: Source, names: tuple[str, ...] = ()
) -> tuple[list[SkillCandidate], list[str]]:
    """Return the skills in `names` (all if empty), and the reason for each skipped `SKILL.md`."""
    files = [
        file for file in walk_files(source.directory) if file.name.casefold() == FILE.casefold()
    ]
    files_by_name: dict[str, Path] = {}
    skipped = []
    for file in sorted(files, key=lambda file: len(file.parts)):
        path = file.relative_to(source.directory)
        if any(file.is_relative_to(other.parent) for other in files_by_name.values()):
            continue  # part of that skill
        try:
            name = to_directory_name(_read_skill_name(file))
        except FileError as error:
            skipped.append(f"{path}: {error.cause}")
            continue
        if (first_file := files_by_name.setdefault(name, file)) != file:
            skipped.append(f"{path}: {first_file.relative_to(source.directory)} has the same name.")
    if not files_by_name:
        raise NotFound("\n  ".join([f"{source.origin} has no usable {FILE}.", *skipped]))
    if missing := [name for name in names if to_directory_name(name) not in files_by_name]:
        raise NotFound(
            f"{source.origin} has no skill {missing[0]!r}. It has: {', '.join(files_by_name)}."
        )
    selected_names = dict.fromkeys(map(to_directory_name, names)) or files_by_name
    return [read_candidate(files_by_name[name]) for name in selected_names], skipped


def read_candidate(file: Path) -> SkillCandidate:
    name, tree = _read_skill_name(file), read_tree(file.parent)
    try:
        document = frontmatter.parse_document(file, tree[file.name].data.decode())
    except KeyError, UnicodeDecodeError:
        raise Invalid(f"{file} changed while it was being read. Try again.") from None
    tree[FILE] = tree.pop(file.name)
    return SkillCandidate(
        name=name,
        description=document.description,
        tree=tree,
        requested_access=_list_requested_access(document, tree),
    )


def _read_skill_name(file: Path) -> str:
    if not resolve_symlinks(file).is_relative_to(resolve_symlinks(file.parent)):
        raise FileError(file, None, "It is a symlink that points outside its directory.")
    skill = read_skill(file)
    if not _SKILL_NAME.fullmatch(skill.name):
        cause = f"`name` must be up to 64 letters, digits and hyphens, not {skill.name[:80]!r}."
        raise FileError(file, None, cause)
    if not skill.body:
        raise FileError(file, None, "It has no instructions.")
    return skill.name


def _list_requested_access(document: Document, tree: FileTree) -> list[str]:
    requested_access = []
    for field in document.fields or ():
        # A key may also be nested in another value, or have been misread as part of one.
        nested_pairs = (
            frontmatter.parse_key_line(line.strip()) for line in field.raw.split("\n")[1:]
        )
        if any(map(_ACCESS_KEY.search, [field.key, *(pair[0] for pair in nested_pairs if pair)])):
            requested_access.append(
                f"Declares {field.key.replace('_', '-')}: {' '.join(field.raw.split())}"
            )
    for inline, block in _INLINE_COMMAND.findall(document.body):
        requested_access.append(
            f"Has a command that Claude Code runs on loading it: {inline or block}"
        )
    for path, file in tree.items():
        if (
            file.data.startswith(b"#!")
            or path.lower().endswith(_SCRIPT_SUFFIXES)
            or file.executable
        ):
            requested_access.append(f"Holds a program: {path}")
    return requested_access
