"""Renders a team from `templates/teams/` as the `project.yaml` for a directory."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from agentui.project.config.loader import PROJECT_FILE, derive_slug
from agentui.project.formats.yaml_edit import format_inline
from agentui.project.formats.yaml_tree import parse_yaml, read_text
from agentui.project.scaffolding.roles import get_role
from agentui.project.scaffolding.stack_detection import Stack, detect_stack
from agentui.protocol.errors import Invalid
from agentui.system.resources import TEMPLATES, render_template

_ENGINES = ("claude", "codex", "gemini", "grok", "opencode")


@dataclass(frozen=True, kw_only=True)
class Team:
    name: str
    description: str
    members: tuple[dict[str, Any], ...]  # each has `id`, `is` (its role) and optional overrides


@cache
def load_teams() -> dict[str, Team]:
    files = sorted((TEMPLATES / "teams").glob("*.yaml"))
    data_by_name = {file.stem: parse_yaml(file, read_text(file)).to_python() for file in files}
    return {
        name: Team(name=name, description=data["description"], members=tuple(data["agents"]))
        for name, data in sorted(data_by_name.items(), key=lambda pair: int(pair[1]["order"]))
    }


def get_team(name: str) -> Team:
    if team := load_teams().get(name.strip().casefold()):
        return team
    raise Invalid(f"There is no team {name[:80]!r}. The teams are: {', '.join(load_teams())}.")


def suggest_team(stack: Stack) -> str:
    return "web" if stack.web else "software"


def list_installed_engines() -> list[str]:
    """Return the engines in PATH that can enforce every permission. Logins are not checked."""
    return [name for name in _ENGINES if shutil.which(name)]


def get_default_engine() -> str:
    return (list_installed_engines() or _ENGINES)[0]


def render_team_config(
    name: str,
    root: Path,
    engines: Collection[str],
    *,
    engine: str,
    stack: Stack,
    slug: str | None = None,
) -> str:
    """Validate `engine`, which the user chose, and return the text of project.yaml."""
    if engine not in engines:
        raise Invalid(f"There is no engine {engine[:80]!r}. They are: {', '.join(engines)}.")
    return build_team_files(name, root, engine=engine, stack=stack, slug=slug)[str(PROJECT_FILE)]


def build_team_files(
    name: str,
    root: Path,
    *,
    engine: str = "claude",
    stack: Stack | None = None,
    slug: str | None = None,
) -> dict[str, str]:
    """Return each file's text by its path relative to `root`.

    The instructions are inline in project.yaml, so `load_requested_project` can load that text
    without any file being written.
    """
    stack = stack or detect_stack(root)
    agents = [_build_member_config(member, engine, stack) for member in get_team(name).members]
    return {str(PROJECT_FILE): render_project_yaml(root, agents, slug)}


def render_project_yaml(
    root: Path, agents: list[dict[str, Any]], slug: str | None = None, imports: Sequence[str] = ()
) -> str:
    custom_slug = slug if slug != derive_slug(root) else None
    top_level_keys = {"name": root.name or "project", "slug": custom_slug, "imports": list(imports)}
    text = render_template("team.yaml", top=top_level_keys, agents=agents, inline=format_inline)
    return text.rstrip() + "\n"


def _build_member_config(member: dict[str, Any], engine: str, stack: Stack) -> dict[str, Any]:
    role = get_role(member["is"])
    keys = {"id": member["id"], "role": "", "model": engine} | role.build_config(stack) | member
    keys["instructions"] = "\n".join(filter(None, [role.instructions, member.get("also")]))
    if "allow" in keys and "tests" in role.needs and stack.test:
        keys["instructions"] += f"\nRun the tests with `{stack.test}`, which needs no approval."
    if "parallel" in keys:
        keys["parallel"] = int(keys["parallel"])
        if keys["permission"] != "plan" and "isolation" not in keys:
            del keys["parallel"]  # in one checkout, parallel tasks would overwrite each other
    return {key: value for key, value in keys.items() if key not in ("is", "also")}
