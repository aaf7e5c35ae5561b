"""Evaluate tool calls against the four permission levels and `allow`, for every engine."""

from agentui.engines.permissions.commands import judge_shell, may_run
from agentui.engines.permissions.credentials import (
    CREDENTIAL_EXCEPTIONS,
    CREDENTIAL_GLOBS,
    is_credential_file,
)
from agentui.engines.permissions.imports import imports_credentials
from agentui.engines.permissions.paths import is_inside_project
from agentui.engines.permissions.protected import is_protected
from agentui.engines.permissions.tool_lists import has_tool, list_tool_names
from agentui.engines.permissions.verdicts import (
    PLAN_DIRECTORY,
    Verdict,
    explain_denial,
    judge_edit,
    judge_other,
    judge_read,
    judge_search,
    judge_unlisted,
    may_search,
)

__all__ = [
    "CREDENTIAL_EXCEPTIONS",
    "CREDENTIAL_GLOBS",
    "PLAN_DIRECTORY",
    "Verdict",
    "explain_denial",
    "has_tool",
    "imports_credentials",
    "is_credential_file",
    "is_inside_project",
    "is_protected",
    "judge_edit",
    "judge_other",
    "judge_read",
    "judge_search",
    "judge_shell",
    "judge_unlisted",
    "list_tool_names",
    "may_run",
    "may_search",
]
