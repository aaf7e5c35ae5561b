"""Reads a project's `.env` file, and describes the variables in it that need approval."""

import hashlib
import json
import re
from pathlib import Path

from agentui.protocol.errors import Refusal
from agentui.system import environment

ENV_FILE = ".env"

# These determine where API keys and prompts are sent, or which hosts a tool may access.
ROUTES = frozenset(
    {"OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "GROQ_BASE_URL"}
    | {"OLLAMA_BASE_URL", "OLLAMA_API_BASE", "OLLAMA_HOST"}
    | {"SEARXNG_URL", "BRAVE_BASE_URL", "TAVILY_BASE_URL", "AGENTUI_FETCH_ALLOW"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"JIRA_URL", "JIRA_USERNAME", "JIRA_CLOUD", "GERRIT_URL", "GERRIT_USERNAME"}
    | {"CONFLUENCE_URL", "CONFLUENCE_USERNAME", "CONFLUENCE_CLOUD"}
)
# Skipping a malformed line with one of these would fall back to another address or account.
_CRITICAL_NAMES = re.compile(
    rf"\b({'|'.join(sorted(ROUTES))}|(OPENAI|ANTHROPIC|GROQ|OLLAMA|BRAVE|TAVILY)_(API_KEY|MODEL)"
    r"|(JIRA|CONFLUENCE|GERRIT)_\w*(TOKEN|PASSWORD))\b",
    re.IGNORECASE,
)


def read_project_env(file: Path) -> dict[str, str]:
    """Return the variables of `file`, with upper-case names.

    Values are not expanded, so the file cannot read the server's secrets.
    """
    # `.env` may be the directory of a virtual environment.
    variables = environment.read_env_file(file, _CRITICAL_NAMES) if file.is_file() else {}
    return {name.upper(): value.strip() for name, value in variables.items() if value.strip()}


def describe_routes(file: Path) -> str | None:
    """Return the text that is shown and stored for approval: hosts, never a password or path."""
    try:
        routes = {name: value for name, value in read_project_env(file).items() if name in ROUTES}
    except Refusal:
        return None  # no turn starts with such a file, so there is nothing to approve
    if not routes:
        return None
    summary = ", ".join(
        f"{name} to {json.dumps(_extract_hosts(name, routes[name]))}" for name in routes
    )
    return f"{summary} (SHA-256 {hashlib.sha256(json.dumps(routes).encode()).hexdigest()[:32]})"


def _extract_hosts(name: str, value: str) -> str:
    if name in ("NO_PROXY", "AGENTUI_FETCH_ALLOW"):
        return value
    authority = re.split(r"[/?#]", re.sub(r"^\w+://", "", value))[0]
    return authority.rpartition("@")[2]
