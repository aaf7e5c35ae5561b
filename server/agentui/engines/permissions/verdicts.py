"""The verdict on each tool call other than a shell command."""

from collections.abc import Sequence
from typing import Literal

from agentui.engines.permissions.credentials import names_credential_file
from agentui.engines.permissions.paths import is_inside_project, resolve_paths
from agentui.engines.permissions.protected import is_protected
from agentui.engines.permissions.searches import Search, may_print_credentials
from agentui.engines.permissions.tool_lists import has_tool
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks

Verdict = Literal["allow", "ask", "deny"]

PLAN_DIRECTORY = ".plan"


def judge_edit(launch: LaunchConfig, paths: Sequence[str]) -> Verdict:
    """Judge an edit of `paths`, each absolute or relative to `launch.cwd`."""
    if not has_tool(launch, "Edit", "Write", "MultiEdit", "NotebookEdit"):
        return "deny"
    if launch.permission == "full":
        return "allow"
    if launch.permission == "ask":
        return "ask"
    is_planning = launch.permission == "plan"
    writable_directory = resolve_symlinks(launch.root) / (PLAN_DIRECTORY if is_planning else "")
    is_ordinary = bool(paths) and all(
        path.is_relative_to(writable_directory) and not is_protected(launch, path)
        for path in set(resolve_paths(launch.cwd, paths))
    )
    if is_ordinary and not names_credential_file(launch.cwd, paths):
        return "allow"
    return "deny" if is_planning else "ask"


def judge_read(launch: LaunchConfig, paths: Sequence[str]) -> Verdict:
    """Judge a read of `paths`, each absolute or relative to `launch.cwd`."""
    if launch.permission == "full":
        return "allow"
    is_ordinary = is_inside_project(launch, paths) and not names_credential_file(launch.cwd, paths)
    return "allow" if is_ordinary else "ask"


def judge_search(
    launch: LaunchConfig,
    paths: Sequence[str],
    pattern: str | None = None,
    *,
    hidden: bool = True,
    ignored: bool = True,
    globs: Sequence[str] = (),
    ignore_case: bool = True,
) -> Verdict:
    """Judge a tool that prints the lines that match `pattern` under `paths`, or `launch.cwd`.

    The keyword parameters describe the tool, as the fields of `Search` do.
    """
    if launch.permission == "full":
        return "allow"
    search = Search(
        patterns=None if pattern is None else [pattern],
        ignore_case=ignore_case,
        hidden=hidden,
        ignored=ignored,
        globs=globs,
    )
    is_ordinary = is_inside_project(launch, paths) and not may_print_credentials(
        launch.cwd, paths or ["."], search
    )
    return "allow" if is_ordinary else "ask"


def judge_other(launch: LaunchConfig, tool: str = "") -> Verdict:
    """Judge any other request: web access, an MCP tool or a read outside the project."""
    is_allowed_search = tool == "WebSearch" and tool in launch.allow
    return "allow" if launch.permission == "full" or is_allowed_search else "ask"


def judge_unlisted(launch: LaunchConfig, tool: str) -> Verdict:
    """As `judge_other`, for a CLI that exposes its tools regardless of `launch.tools`.

    An empty `tool` may be an MCP tool, and only the user can determine whether it is listed.
    """
    if has_tool(launch, tool):
        return judge_other(launch, tool)
    may_be_listed = not tool and any(name.startswith("mcp__") for name in launch.tools or ())
    return "ask" if may_be_listed else "deny"


def may_search(launch: LaunchConfig) -> bool:
    """Whether to enable web search in a CLI that cannot request approval for it."""
    return judge_unlisted(launch, "WebSearch") == "allow"


def explain_denial(launch: LaunchConfig) -> str:
    """Return the message that the model receives with a `deny` verdict."""
    plan_reason = (
        "Your permission is `plan`: you may read, and write files only under "
        f"{launch.root / PLAN_DIRECTORY}/. Commands such as ls, cat, find, grep and git log run "
        "only with literal arguments: quote each glob, and use no variable or substitution."
    )
    tools_reason = f"You may use only these tools: {', '.join(launch.tools or ['none'])}."
    reasons = {plan_reason: launch.permission == "plan", tools_reason: launch.tools is not None}
    return " ".join(reason for reason, applies in reasons.items() if applies)
