"""Builds claude's arguments and environment, so that the agent's permission is enforced.

By default the CLI runs what it considers read-only, and the commands in `allow`. The hook in
`tools.py` makes it ask about those that the policy does not allow.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentui.engines.diffs import read_current_text
from agentui.engines.permissions import CREDENTIAL_GLOBS, list_tool_names
from agentui.project.instructions import context_files
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json

STREAMING_FLAGS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
)

# These tools would do work that the graph does not show, outlive the turn, or change permissions.
_REMOVED_TOOLS = (
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "RemoteTrigger"),
    *("SendMessage", "ListAgents", "PushNotification", "Workflow", "TaskStop", "ReportFindings"),
    *("EnterWorktree", "ExitWorktree", "EnterPlanMode", "ExitPlanMode"),
)
_SUB_AGENT_TOOLS = ("Agent", "Task")
# The user's allow rules for these tools are preserved: an agent's `allow` cannot express them.
_PRESERVED_ALLOW_PREFIXES = ("mcp__", "WebFetch", "WebSearch")


def build_arguments(
    launch: LaunchConfig, environ: Mapping[str, str], included_files: Iterable[Path]
) -> list[str]:
    """`included_files` are the context files that the instructions already contain."""
    rules, tools = _build_permission_rules(launch, environ), list_tool_names(launch)
    settings = {"permissions": rules, "sandbox": {"autoAllowBashIfSandboxed": False}}
    option_values = {
        "permission-mode": "default",  # `acceptEdits` auto-approves `rm -rf`
        "permission-prompt-tool": "stdio",
        # This disables the rules of all settings files, where allowing `Bash` would defeat `plan`.
        "managed-settings": json.dumps({**settings, "allowManagedPermissionRulesOnly": True}),
        # An organisation's managed policy replaces `managed-settings`.
        "settings": json.dumps(
            {**settings, "claudeMdExcludes": _build_exclude_patterns(launch, included_files)}
        ),
        # Even with hooks off, a project's settings can run `apiKeyHelper` and redirect the login.
        "setting-sources": None if launch.project_hooks else "user",
        "system-prompt-snapshot": "off",  # or a resumed session keeps its first instructions
        "thinking-display": "summarized",
        "resume": launch.session,
        "model": launch.model,
        "effort": launch.effort,
        "tools": None if tools is None else ",".join(tools),
    }
    argv = [*STREAMING_FLAGS, "--include-partial-messages"]
    argv += [f"--{name}={value}" for name, value in option_values.items() if value is not None]
    argv += [f"--add-dir={directory}" for directory in _list_directories(launch)]
    if launch.tools is not None and not any(name.startswith("mcp__") for name in launch.tools):
        argv.append("--strict-mcp-config")  # `--tools` covers only built-in tools
    return argv


def build_environment(launch: LaunchConfig) -> dict[str, str]:
    flags = {
        # Otherwise the turn ends early, and the CLI later starts an unrequested turn.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": True,
        # Disabling project settings also disables CLAUDE.md. This loads it through `--add-dir`.
        "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": not launch.project_hooks,
        # The CLI writes its memory files without asking.
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": launch.permission in ("plan", "ask"),
    }
    return {name: "1" for name, is_enabled in flags.items() if is_enabled}


def list_native_context_files(launch: LaunchConfig) -> list[Path]:
    """Files in `--add-dir` directories load only with the flag set in `build_environment`."""
    directories = (
        [launch.cwd, *launch.cwd.parents] if launch.project_hooks else _list_directories(launch)
    )
    return context_files.list_candidate_paths(directories, context_files.CLAUDE_NAMES)


def format_command_rule(pattern: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", pattern)


def _list_directories(launch: LaunchConfig) -> list[Path]:
    return context_files.list_directories_to(launch.root, launch.cwd)


def _build_exclude_patterns(launch: LaunchConfig, included_files: Iterable[Path]) -> list[str]:
    """Some versions fall back to AGENTS.md, and all follow any link or `@import`."""
    unapproved_files = [] if launch.project_hooks else list_native_context_files(launch)
    external_files = [
        file
        for file in unapproved_files
        if context_files.is_external_symlink(file, launch.root, launch.cwd)
    ]
    credential_globs = () if launch.permission == "full" else CREDENTIAL_GLOBS
    return [
        *(re.sub(r"[][(){}*!+@|]", "?", str(file)) for file in (*included_files, *external_files)),
        *(f"**/{glob}" for glob in credential_globs),
    ]


def list_settings_files(launch: LaunchConfig, environ: Mapping[str, str]) -> dict[Path, Path]:
    """Map each file to the directory that `/` means in its rules. The user's file is first."""
    home = Path(environ.get("HOME") or Path.home())
    config_directory = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    return {config_directory / "settings.json": config_directory} | {
        directory / ".claude" / name: directory
        for directory in (launch.root, launch.cwd)
        for name in ("settings.json", "settings.local.json")
    }


def _build_permission_rules(launch: LaunchConfig, environ: Mapping[str, str]) -> Json:
    """Return AgentUI's rules, plus the restricting rules from the settings files."""
    rules_by_file = [_read_rules(*entry) for entry in list_settings_files(launch, environ).items()]
    allow = [f"Bash({format_command_rule(pattern)})" for pattern in launch.allow]
    if launch.permission == "edit" and launch.tools is None:
        allow += [
            rule for rule in rules_by_file[0]["allow"] if rule.startswith(_PRESERVED_ALLOW_PREFIXES)
        ]
    # An `ask` rule overrides any allow rule that an organisation's policy leaves in force.
    ask = ["Edit"] if launch.permission in ("plan", "ask") else []
    deny = [*_REMOVED_TOOLS, *(() if launch.sub_agents else _SUB_AGENT_TOOLS)]
    return {
        "allow": allow,
        "ask": ask + [rule for rules in rules_by_file for rule in rules["ask"]],
        "deny": deny + [rule for rules in rules_by_file for rule in rules["deny"]],
        "disableBypassPermissionsMode": "disable",
    }


def _read_rules(file: Path, base_directory: Path) -> dict[str, list[str]]:
    """As in the CLI, an invalid file has no effect."""

    def anchor_rule(rule: str) -> str:
        return re.sub(
            r"^(Read|Edit|Write)\(/(?!/)", lambda match: f"{match[1]}(/{base_directory}/", rule
        )

    kinds = ("allow", "ask", "deny")
    try:
        rules = json.loads((read_current_text(file) or "").removeprefix("\ufeff"))["permissions"]
        return {kind: [anchor_rule(rule) for rule in rules.get(kind, [])] for kind in kinds}
    except ValueError, LookupError, TypeError, AttributeError:
        return {kind: [] for kind in kinds}
