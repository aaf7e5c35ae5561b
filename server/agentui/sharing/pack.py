"""Packs a team or a skill as an npm package with no scripts and no dependencies."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from agentui.project.model import Project, Skill
from agentui.protocol.errors import Invalid
from agentui.protocol.secrets import find_secrets_by_line
from agentui.sharing.file_tree import File, FileTree, check_size, prefix_paths
from agentui.sharing.install import to_directory_name
from agentui.sharing.team_contents import (
    collect_team_contents,
    list_unexported_settings,
    read_skill_tree,
    render_agent_file,
)
from agentui.system.resources import render_template

_PACKAGE_NAME = re.compile(r"(?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*")
_VERSION = re.compile(r"(?:(?:0|[1-9]\d*)\.){2}(?:0|[1-9]\d*)(?:-[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?")
_SECRET_FILE = re.compile(
    r"\.env(?!.*\.(?:example|sample|template)$)(?:\..*)?|\.(?:npmrc|netrc|pypirc|git-credentials)"
    r"|id_(?:rsa|ecdsa|ed25519)|.*\.(?:p12|pfx|jks|keystore)",
    re.IGNORECASE,
)
# npm would read these, and leave out files that are listed as packed.
_IGNORE_FILES = (".gitignore", ".npmignore")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    tree: FileTree
    notes: list[str]


def pack_team(project: Project, name: str | None, version: str, license: str | None) -> Package:
    team = collect_team_contents(project)
    tree = {
        f"agents/{item_name}.md": render_agent_file(team, item_name) for item_name in team.agents
    }
    tree |= {
        f"rules/{item_name}.md": _read_file(rule.file) for item_name, rule in team.rules.items()
    }
    for file, workflow in team.workflows.values():
        parts = (part.strip(".") or "-" for part in workflow.name.split(":"))
        tree[f"workflows/{'/'.join(parts)}.md"] = _read_file(file)
    for item_name, skill in team.skills.items():
        tree |= prefix_paths(f"skills/{item_name}", read_skill_tree(skill))
    name = name or f"agentui-team-{to_directory_name(project.slug)}"
    description = project.description or f"{project.name}, a team of AI agents"
    readme = render_template(
        "exports/package.md", name=name, about=description, agents=project.agents
    )
    return _build_package(
        "team", name, version, description, license, tree, readme, list_unexported_settings(project)
    )


def pack_skill(skill: Skill, name: str | None, version: str, license: str | None) -> Package:
    tree = prefix_paths(f"skills/{to_directory_name(skill.name)}", read_skill_tree(skill))
    name = name or f"agentui-skill-{to_directory_name(skill.name)}"
    description = skill.description or f"The skill {skill.name}"
    readme = render_template("exports/package.md", name=name, about=description, agents=())
    return _build_package("skill", name, version, description, license, tree, readme, [])


def _read_file(file: Path) -> File:
    return File(file.read_bytes())


def _build_package(
    kind: str,
    name: str,
    version: str,
    description: str,
    license: str | None,
    tree: FileTree,
    readme: str,
    notes: list[str],
) -> Package:
    if not _PACKAGE_NAME.fullmatch(name) or len(name) > 214:
        raise Invalid(f"npm takes a-z, 0-9 and - in a name, and not {name[:80]!r}. Use --name.")
    if not _VERSION.fullmatch(version):
        raise Invalid(f"{version[:80]!r} is not a version. Write one like 1.0.0.")
    tree = {path: file for path, file in tree.items() if Path(path).name not in _IGNORE_FILES}
    manifest = {
        "name": name,
        "version": version,
        "description": description,
        "keywords": ["agentui", f"agentui-{kind}"],
        **({"license": license} if license else {}),
        "files": sorted({path.partition("/")[0] for path in tree}),
    }
    tree["package.json"] = File(
        (json.dumps(manifest, indent=2, ensure_ascii=False) + "\n").encode()
    )
    tree["README.md"] = File(readme.rstrip().encode() + b"\n")
    check_size(name, len(tree), sum(len(file.data) for file in tree.values()))
    _reject_secrets(tree)
    return Package(name, version, dict(sorted(tree.items())), notes)


def _reject_secrets(tree: FileTree) -> None:
    findings = []
    for path, file in tree.items():
        if _SECRET_FILE.fullmatch(Path(path).name):
            findings.append(f"{path}: a file of this name holds secrets")
        # Removing NUL bytes makes UTF-16 text searchable too.
        text = file.data.replace(b"\0", b"").decode(errors="replace")
        findings += (f"{path}, line {line}: {kind}" for line, kind in find_secrets_by_line(text))
    if findings:
        heading = "Nothing was packed, since the package would hold secrets. Remove them first:"
        raise Invalid("\n  ".join([heading, *findings[:50]]))
