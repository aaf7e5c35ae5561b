"""Reads MCP server definitions in the `.mcp.json` format."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from agentui.protocol.errors import Invalid

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class McpServerConfig(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


def read_servers(
    file: Path, settings: Mapping[str, str]
) -> tuple[dict[str, McpServerConfig], list[str]]:
    """Return the valid servers, and error messages for the file or for each invalid entry."""
    if not file.is_file():
        return {}, []
    try:
        document = json.loads(file.read_bytes().strip(b" \r\n") or b"{}")
    except (OSError, ValueError) as error:
        return {}, [f"{file} cannot be read, so its MCP servers are left out: {error}."]
    entries = document.get("mcpServers", document) if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        return {}, [f'{file} must have the form {{"mcpServers": {{"NAME": {{…}}}}}}.']
    servers, problems = {}, []
    for name, entry in entries.items():
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                servers[name] = _parse_server(_expand_variables(entry, settings))
        except Invalid as invalid:
            problems.append(f"The MCP server {name} in {file} is left out: {invalid}.")
    return servers, problems


def _parse_server(entry: object) -> McpServerConfig:
    try:
        server = McpServerConfig.model_validate(entry)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise Invalid(f"{'.'.join(map(str, error['loc'])) or 'it'}: {error['msg']}") from None
    if bool(server.command) == bool(server.url):
        raise Invalid("it needs either `command` or `url`")
    return server


def _expand_variables(value: Any, settings: Mapping[str, str]) -> Any:
    def get_variable(match: re.Match[str]) -> str:
        if (replacement := settings.get(match[1], match[2])) is None:
            raise Invalid(f"{match[1]} is not set in the environment or the state directory's .env")
        return replacement

    if isinstance(value, dict):
        return {key: _expand_variables(item, settings) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand_variables(item, settings) for item in value]
    return _VARIABLE.sub(get_variable, value) if isinstance(value, str) else value
