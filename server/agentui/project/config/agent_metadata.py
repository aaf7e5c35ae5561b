"""An agent's team settings, stored in its file under `agentui`, a key that editors ignore.

The file may be untrusted, so it holds no setting that runs a command without approval or costs
money.
"""

import re
from dataclasses import dataclass
from typing import Any

from agentui.project.formats.frontmatter import Document
from agentui.project.model import Agent, Project

KEY = "agentui"
# The engines that bill by subscription, or not at all.
ENGINES = ("claude", "codex", "gemini", "grok", "opencode", "demo")
_DEFAULTS = {"parallel": 1, "conversation": "keep", "isolation": "none"}
_SCALAR_PATTERNS = {
    "id": r"[\w-]{1,64}",
    "lead": "true",
    "model": "|".join(ENGINES),
    "parallel": r"[1-9]\d{0,2}|1000",
    "conversation": "keep|per_run",
    "isolation": "none|worktree",
    **{f"{engine}_model": r"[^\s\x00-][^\x00-\x1f]*" for engine in ENGINES},
}
_LIST_ITEM_PATTERNS = {
    "parents": _SCALAR_PATTERNS["id"],
    "fallback": _SCALAR_PATTERNS["model"],
    "tools": r"Bash\([^()]*\)",  # not in the file's `tools`, where it would grant all of Bash
}


@dataclass(frozen=True)
class AgentMetadata:
    id: str | None
    parents: tuple[str, ...] | None
    lead: bool


def build_metadata(project: Project, agent: Agent) -> dict[str, Any]:
    keys: dict[str, Any] = {"id": agent.id, "parents": list(agent.parents)}
    if agent.id == project.root_agent.id:
        keys["lead"] = "true"
    if agent.engine in ENGINES:
        keys["model"] = agent.engine
    keys |= {f"{name}_model": model for name, model in agent.models.items() if name in ENGINES}
    keys |= {
        key: str(value)
        for key, default in _DEFAULTS.items()
        if (value := getattr(agent, key)) != default
    }
    if fallback := [name for name in agent.fallback if name in ENGINES]:
        keys["fallback"] = fallback
    if patterns := [name for name in agent.tools or () if name.startswith("Bash(")]:
        keys["tools"] = patterns
    return keys


def list_unexported_keys(project: Project, agent: Agent) -> list[str]:
    """Return the project.yaml keys that `agent` sets and that an agent file cannot hold."""
    is_set_by_key = {
        "permission: full": agent.permission == "full",
        f"model: {agent.engine}": agent.engine not in ENGINES,
        "fallback": any(name not in ENGINES for name in agent.fallback),
        "billing": agent.billing == "api",
        "cwd": agent.cwd != project.root,
        "merge": agent.merge == "auto",
        **{key: bool(getattr(agent, key)) for key in ("allow", "setup", "check", "host")},
    }
    return [key for key, is_set in is_set_by_key.items() if is_set]


def read_metadata(document: Document, notes: list[str]) -> dict[str, Any]:
    if not (field := document.get_field(KEY)):
        return {}
    raw_keys: dict[str, Any] = field.data if isinstance(field.data, dict) else {KEY: None}
    keys = {key: value for key, value in raw_keys.items() if _is_valid_entry(key, value)}
    if rejected_keys := [f"`{key}`" for key in raw_keys if key not in keys]:
        notes.append(f"Not used, from `{KEY}`: {', '.join(rejected_keys)}.")
    converters = dict.fromkeys(_LIST_ITEM_PATTERNS, tuple) | {"parallel": int}
    return {key: converters.get(key, str)(value) for key, value in keys.items()}


def _is_valid_entry(key: str, value: Any) -> bool:
    if isinstance(value, list):
        return key in _LIST_ITEM_PATTERNS and all(
            re.fullmatch(_LIST_ITEM_PATTERNS[key], str(item)) for item in value
        )
    return (
        key in _SCALAR_PATTERNS
        and isinstance(value, str)
        and bool(re.fullmatch(_SCALAR_PATTERNS[key], value))
    )


def resolve_parents(metadata_by_id: dict[str, AgentMetadata], lead: str) -> dict[str, list[str]]:
    """Return each agent's parents, by its id in the new team.

    `lead` replaces a parent that was not imported.
    """
    new_ids = {
        metadata.id.casefold(): name for name, metadata in metadata_by_id.items() if metadata.id
    }
    parents_by_id = {}
    for name, metadata in metadata_by_id.items():
        declared_parents = [lead] if metadata.parents is None else metadata.parents
        parents = [new_ids.get(parent.casefold(), lead) for parent in declared_parents]
        if lead not in metadata_by_id and (metadata.lead or not parents):  # it was a root agent
            parents.insert(0, lead)
        parents_by_id[name] = [parent for parent in dict.fromkeys(parents) if parent != name]
    return parents_by_id
