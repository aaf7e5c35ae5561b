"""Builds codex's launch options, so that the agent's permission and billing are enforced.

codex requests approval for every command and edit, and runs approved ones without a sandbox.
"""

import json
import shlex
import sys

from agentui.engines.permissions import may_search
from agentui.engines.process.executable import Executable
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json
from agentui.system.resources import TEMPLATES

COMMAND_PREFIX = ": agentui; "  # the hook prepends it to each command
_HOOK_COMMAND = shlex.join(
    [sys.executable, "-IS", str(TEMPLATES / "engines/codex_hook.py"), COMMAND_PREFIX]
)


def get_api_key(program: Executable, launch: LaunchConfig) -> str | None:
    environ = program.build_environment(launch.billing)
    return environ.get("CODEX_API_KEY") or environ.get("OPENAI_API_KEY")


def build_arguments(program: Executable, launch: LaunchConfig) -> list[str]:
    hook = f'{{type="command",command={json.dumps(_HOOK_COMMAND, ensure_ascii=False)}}}'
    settings = ["features.hooks=true", f'hooks.PreToolUse=[{{matcher="^Bash$",hooks=[{hook}]}}]']
    if get_api_key(program, launch):
        settings.append('cli_auth_credentials_store="ephemeral"')  # preserves the saved login
    return ["app-server", *(f"--config={setting}" for setting in settings)]


def build_thread_params(launch: LaunchConfig, hooks: Json) -> Json:
    """`hooks` is the result of `hooks/list`. A hook runs only if its hash is trusted."""
    # By default codex would trust the directory, and save that in the user's config.toml.
    trust_by_directory = {
        str(directory): launch.project_hooks
        and (directory == launch.cwd or directory.is_relative_to(launch.root))
        for directory in (launch.cwd, *launch.cwd.parents)
    }
    config: Json = {
        "projects": {
            directory: {"trust_level": "trusted" if is_trusted else "untrusted"}
            for directory, is_trusted in trust_by_directory.items()
        },
        "hooks.state": {
            hook["key"]: {"trusted_hash": hook["currentHash"]}
            for entry in hooks["data"]
            for hook in entry["hooks"]
            if hook.get("command") == _HOOK_COMMAND
        },
        "features.goals": False,  # with a goal it starts unrequested turns
    }
    if not may_search(launch):
        config["web_search"] = "disabled"  # it runs server-side, with no approval request
    if not launch.sub_agents:
        config |= dict.fromkeys(
            ("features.multi_agent", "features.multi_agent_v2", "agents.enabled"), False
        )
    return {
        "cwd": str(launch.cwd),
        "model": launch.model,
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "user",
        "sandbox": "danger-full-access",
        "config": config,
    }
