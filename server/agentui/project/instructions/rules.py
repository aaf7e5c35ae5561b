"""Parses rules: Markdown that is added to a prompt always, or when a task matches a trigger."""

import re
from pathlib import Path

from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError, normalize_key
from agentui.project.model import Rule
from agentui.protocol.text import summarize_line

_ALWAYS_TRIGGERS = ("always", "always_on", "alwayson", "true")
_CONDITIONAL_TRIGGERS = (
    "keyword",
    "keywords",
    "on_keyword",
    "model_decision",
    "glob",
    "auto",
    "manual",
)


def read_rule(file: Path) -> Rule:
    document = frontmatter.read_document(file)
    if not document.body:
        raise FileError(file, None, "The rule has no text.")
    trigger, always_apply = (
        normalize_key(document.get_text("trigger")),
        normalize_key(document.get_text("always_apply")),
    )
    keywords = document.get_items("keywords")
    globs = _parse_globs(document.get_text("globs", "paths"))
    if trigger not in ("", *_ALWAYS_TRIGGERS, *_CONDITIONAL_TRIGGERS) and not keywords:
        cause = f"`trigger` is {trigger[:40]!r}. Write `always_on`, or list `keywords`."
        raise FileError(file, None, cause)
    if "keyword" in trigger and not keywords:
        raise FileError(file, None, "Its `trigger` needs `keywords`, and it lists none.")
    unconditional = not (trigger or always_apply or keywords or globs)
    description = document.description or summarize_line(
        document.body.lstrip("# ").partition("\n")[0]
    )
    condition = f"work on {', '.join(globs)}" if globs else description
    return Rule(
        name=file.stem,
        file=file,
        text=document.body,
        always=unconditional or trigger in _ALWAYS_TRIGGERS or always_apply in _ALWAYS_TRIGGERS,
        keywords=(*keywords, f"@{file.stem}"),
        when="" if keywords or trigger == "manual" else condition,
        globs=globs,
    )


def _parse_globs(text: str) -> tuple[str, ...]:
    """Parse any list syntax. `*.{ts,tsx}` keeps its comma, and `app/[id]/*` its brackets."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    items = re.findall(r"(?:\{[^{}]*\}|[^,\n])+", inner)
    return tuple(filter(None, (item.strip().removeprefix("- ").strip(" \"'") for item in items)))
