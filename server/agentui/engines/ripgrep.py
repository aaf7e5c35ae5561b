"""The content search tool of claude, gemini, grok and opencode, each of which runs ripgrep."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentui.engines import permissions
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json


@dataclass(frozen=True, kw_only=True)
class ContentSearch:
    paths: Sequence[str]  # empty for `launch.cwd`
    pattern: str | None = None  # None if unknown
    globs: Sequence[str] = ()
    hidden: bool = True
    ignored: bool = True

    def judge(self, launch: LaunchConfig) -> permissions.Verdict:
        return permissions.judge_search(
            launch,
            self.paths,
            self.pattern,
            globs=self.globs,
            hidden=self.hidden,
            ignored=self.ignored,
        )


def parse_search(tool_input: Json, *, hidden: bool) -> ContentSearch:
    """`hidden` is whether the tool searches dot files by default. A `type` selects them too."""
    strings = {name: value for name, value in tool_input.items() if isinstance(value, str)}
    glob = strings.get("glob") or strings.get("include") or ""
    if re.search(r"\s|,", re.sub(r"\{[\w,]*\}", "", glob)):  # claude splits it into several
        glob = "*"
    return ContentSearch(
        paths=[strings["path"]] if strings.get("path") else [],
        pattern=strings.get("pattern"),
        globs=[glob] if glob else [],
        hidden=hidden or bool(strings.get("type")),
        ignored=False,
    )
