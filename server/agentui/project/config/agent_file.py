"""Parses another tool's agent file: the Markdown with front matter that `source` names."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentui.project.config import agent_metadata
from agentui.project.config.tool_lists import parse_tool_list
from agentui.project.formats import frontmatter
from agentui.project.formats.frontmatter import Document
from agentui.project.formats.yaml_tree import FileError, read_text

# Providers map to the vendor's CLI, never its API: a file must not enable per-token billing.
_ENGINE_PROVIDERS = {
    "claude": ("claude", "anthropic", "claude-code", "claude-cli"),
    "codex": ("codex", "openai", "chatgpt", "codex-cli"),
    "gemini": ("gemini", "google", "gemini-cli"),
    "grok": ("grok", "xai"),
    "opencode": ("opencode",),
}
_MODEL_PATTERNS = {
    "opencode": r"[\w.-]+/[\w./:-]+",
    "claude": r"(?:sonnet|opus|haiku|fable|claude-)[\w.\[\]-]*",
    "codex": r"(?:gpt-|o\d)[\w.-]*",
    "gemini": r"gemini-[\w.-]+",
    "grok": r"grok-[\w.-]+",
}
_PERMISSION_KEYS = ("permission_mode", "permission", "permissions", "readonly", "read_only")
_SUPPORTED_KEYS = frozenset(
    {"name", "description", "provider", "model", "effort", "skills", "color"}
    | {agent_metadata.KEY, *_PERMISSION_KEYS}
)


@dataclass(frozen=True, kw_only=True)
class AgentFile:
    name: str
    description: str
    body: str
    keys: dict[str, Any]  # project.yaml keys; a key that is set there takes precedence
    metadata: agent_metadata.AgentMetadata
    notes: tuple[str, ...]  # warnings about ambiguous or unused keys


def read_agent_file(file: Path) -> AgentFile:
    return _parse_agent_file(file, read_text(file, frontmatter.MAX_BYTES))


@lru_cache(maxsize=2048)  # every change to a project reloads all of its files
def _parse_agent_file(file: Path, text: str) -> AgentFile:
    document = frontmatter.parse_document(file, text)
    if document.fields is None:
        raise FileError(file, None, "It has no front matter: lines of `key: value` between `---`.")
    if not (document.get_text("name") or document.description):
        raise FileError(file, None, "Its front matter has no `name` or `description`.")
    if document.get_text("disabled", "disable").casefold() in ("true", "yes"):
        raise FileError(file, None, "Its front matter says that it is disabled.")
    tools = parse_tool_list(document)
    notes = list(tools.notes)
    keys: dict[str, Any] = _parse_engine_keys(document, notes) | _parse_permission_keys(
        document, notes
    )
    metadata_keys = agent_metadata.read_metadata(document, notes)
    metadata = agent_metadata.AgentMetadata(
        metadata_keys.pop("id", None),
        metadata_keys.pop("parents", None),
        bool(metadata_keys.pop("lead", "")),
    )
    patterns = metadata_keys.pop("tools", ())
    keys |= metadata_keys
    if tools.names is not None:
        keys["tools"] = (*tools.names, *patterns)
    if skills := document.get_field("skills"):
        keys["skills"] = tuple(skills.words)
    if re.fullmatch(r"[a-z]+", effort := document.get_text("effort").casefold()):
        keys["effort"] = effort
    unused_keys = {field.key: None for field in document.fields if field.key not in _SUPPORTED_KEYS}
    if names := [f"`{key}`" for key in unused_keys if not tools.handles_key(key)]:
        notes.append(f"Not used: {', '.join(names)}.")
    stem = file.parent.name if file.stem.casefold() in ("skill", "agent") else file.stem
    return AgentFile(
        name=" ".join(document.get_text("name").split("\n")[0].split()) or stem,
        description=document.description,
        body=document.body,
        keys=keys,
        metadata=metadata,
        notes=tuple(notes),
    )


def _parse_engine_keys(document: Document, notes: list[str]) -> dict[str, Any]:
    keys = {}
    provider, model = (
        document.get_text("provider").casefold(),
        document.get_text("model").casefold(),
    )
    if engine := next(
        (name for name, names in _ENGINE_PROVIDERS.items() if provider in names), None
    ):
        keys["model"] = engine
    elif provider not in ("", "inherit", "auto", "default"):
        notes.append(f"The provider {provider[:40]!r} has no CLI, so the team's engine is used.")
    if model_engine := next(
        (name for name, pattern in _MODEL_PATTERNS.items() if re.fullmatch(pattern, model)), None
    ):
        keys[f"{model_engine}_model"] = model
    elif model not in ("", "inherit", "auto", "default"):
        notes.append(f"The model {model[:40]!r} is not known, so the engine's default is used.")
    return keys


def _parse_permission_keys(document: Document, notes: list[str]) -> dict[str, Any]:
    """Return a `permission` key if `document` restricts it. Only project.yaml can escalate it."""
    fields = [field for field in document.fields or () if field.key in _PERMISSION_KEYS]
    settings_text = " ".join(f"{field.key}={field.text}" for field in fields).casefold()
    if re.search(r"\bplan\b|\bdeny\b|=read.?only|read_?only=(true|yes)", settings_text):
        return {"permission": "plan"}
    if re.search(r"\bask\b|=default|=manual|=dontask", settings_text):
        return {"permission": "ask"}
    if re.search(r"bypass|=full|=auto|\ballow\b", settings_text):
        notes.append("It asks to run commands without approval, which only project.yaml can grant.")
    return {}
