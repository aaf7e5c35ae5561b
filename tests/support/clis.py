"""Runs the pinned codex, grok, gemini and opencode against `tests.support.openai`, offline.

Each function sets up one CLI in `home`, a temporary directory, and returns its environment.
They can share a home, with each other and with claude.
"""

import json
import subprocess

from filelock import FileLock

from tests.support.tools import NODE_MODULES, require_program, skip_or_fail

CODEX_CONFIG = """
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
chatgpt_base_url = "{url}/backend-api"
analytics.enabled = false
features.plugins = false
features.apps = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 1
"""
GROK_CONFIG = """
cli.auto_update = false
features.telemetry = false
models.default = "mock"
[model.mock]
model = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
api_backend = "chat_completions"
context_window = 2000000
max_retries = 1
[marketplace]
default_skills_installs_purged = true  # or it adds this itself
"""


def codex(home, model):
    _write_file(home / ".codex/config.toml", CODEX_CONFIG.format(url=model.url))
    return _install_programs(home, codex=require_program("codex"), node=require_program("node"))


def grok(home, model):
    _write_file(home / ".grok/config.toml", GROK_CONFIG.format(url=model.url))
    return _install_programs(home, grok=_unpack_grok()) | {
        "GROK_DISABLE_AUTOUPDATER": "1",
        "GROK_TELEMETRY_ENABLED": "0",
        "GROK_TURN_TRANSIENT_RETRY": "0",  # otherwise a 500 causes 45 s of retries
        "GROK_XAI_API_BASE_URL": f"{model.url}/xai/v1",
        "GROK_CLI_CHAT_PROXY_BASE_URL": f"{model.url}/proxy/v1",
    }


def gemini(home, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},  # otherwise it first sends a routing request
        "telemetry": {"enabled": False},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {
            "enableAutoUpdate": False,
            "enableAutoUpdateNotification": False,
            "maxAttempts": 1,
        },
    }
    _write_file(home / ".gemini/settings.json", json.dumps(settings))
    return _install_programs(
        home, gemini=require_program("gemini"), node=require_program("node")
    ) | {
        "GEMINI_API_KEY": "dummy",  # so its agents need `billing: api`
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "NODE_COMPILE_CACHE": str(NODE_MODULES / ".cache/node"),  # shortens its start-up
    }


def opencode(home, model):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
        "models": {"mock": {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
    }
    settings = {
        "$schema": "https://opencode.ai/config.json",  # otherwise opencode adds this key
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        "model": "mock/mock",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
    }
    _write_file(home / ".config/opencode/opencode.json", json.dumps(settings))
    _write_file(home / "models.json", "{}")  # its list of all vendors' models takes 2 s to load
    # Its install script is not run, so the program is still in the package for this platform.
    builds = sorted(NODE_MODULES.glob("opencode-*/bin/opencode"), key=lambda path: len(str(path)))
    disabled_features = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return (
        _install_programs(
            home, opencode=builds[0] if builds else skip_or_fail("opencode is not installed.")
        )
        | {f"OPENCODE_DISABLE_{name}": "1" for name in disabled_features}
        | {
            "npm_config_registry": f"{model.url}/npm/",
            "OPENCODE_MODELS_PATH": f"{home}/models.json",
        }
    )


def _unpack_grok():
    """Its launcher would unpack 150 MB into every home, so that is done once, beside it."""
    launcher, home = require_program("grok"), NODE_MODULES / ".grok"
    version = json.loads((launcher.resolve().parents[1] / "package.json").read_text())["version"]
    program = home / version / "bin/grok"
    with FileLock(home.with_suffix(".lock")):
        if not program.exists():
            env = {"HOME": str(home), "GROK_HOME": str(home / version)}
            subprocess.run([require_program("node"), launcher, "--version"], env=env, check=True)
    return program


def _install_programs(home, **programs):
    (home / "bin").mkdir(parents=True, exist_ok=True)
    for name, program in programs.items():
        if not (home / "bin" / name).exists():
            (home / "bin" / name).symlink_to(program.resolve())
    return {"HOME": str(home), "PATH": f"{home / 'bin'}:/usr/bin:/bin", "MOCK_KEY": "dummy"}


def _write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
