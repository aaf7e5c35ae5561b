"""The specialist roles in `templates/roles/`, used by teams and the add-agent form."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from agentui.project.formats import frontmatter
from agentui.project.scaffolding.stack_detection import Stack
from agentui.protocol.errors import Invalid
from agentui.system.resources import TEMPLATES

WEB_SEARCH = "WebSearch"


@dataclass(frozen=True, kw_only=True)
class Role:
    name: str
    description: str
    permission: str
    instructions: str
    needs: tuple[str, ...]  # `tests`, `search`: allow patterns; `proof`: a check in a worktree

    def build_allow_patterns(self, stack: Stack) -> list[str]:
        patterns = [WEB_SEARCH] if "search" in self.needs else []
        if "tests" in self.needs and stack.test:
            patterns.append(f"{stack.test.removesuffix(' ./...')} *")
        return patterns

    def build_config(self, stack: Stack) -> dict[str, Any]:
        """Return the role's project.yaml keys for `stack`."""
        keys: dict[str, Any] = {"role": self.description, "permission": self.permission}
        if allow := self.build_allow_patterns(stack):
            keys["allow"] = allow
        if "proof" in self.needs and stack.worktrees:
            keys |= {"isolation": "worktree", "merge": "auto"}
        if "proof" in self.needs and stack.test:
            keys["check"] = stack.test
        return keys


@cache
def load_roles() -> dict[str, Role]:
    documents = map(frontmatter.read_document, sorted((TEMPLATES / "roles").glob("*.md")))
    return {
        document.file.stem: Role(
            name=document.file.stem,
            description=document.description,
            permission=document.get_text("permission"),
            instructions=document.body,
            needs=tuple(document.get_items("needs")),
        )
        for document in documents
    }


def get_role(name: str) -> Role:
    if role := load_roles().get(name.strip().casefold()):
        return role
    raise Invalid(f"There is no role {name[:80]!r}. The roles are: {', '.join(load_roles())}.")
