"""The user's own gemini policy rules, restated so that AgentUI's rules do not override a `deny`."""

import json
from contextlib import suppress
from pathlib import Path
lazy import tomllib

from agentui.engines.diffs import read_current_text
from agentui.system.jsonlines import Json

# Between the `ask_user` rule (0) and the `deny` rules (900) in `templates/engines/gemini-*.toml`.
_MAX_PRIORITY = 899
_ARGUMENT_MATCHERS = ("argsPattern", "commandPrefix", "commandRegex")


def build_admin_policy(policy_directory: Path) -> str:
    """Return the rules in `policy_directory` as TOML, or "" if none of them denies.

    The order is kept, so an exception to a `deny` still applies. It asks instead of allowing.
    """
    rules = [rule for file in sorted(policy_directory.glob("*.toml")) for rule in _read_rules(file)]
    if not any(rule["decision"] == "deny" for rule in rules):
        return ""
    rules.sort(key=lambda rule: -rule["priority"])
    lines = []
    for index, rule in enumerate(rules):
        rule["priority"] = max(_MAX_PRIORITY - index, 1)
        if rule["decision"] != "deny":
            rule["decision"] = "ask_user"
            if not any(rule.get(name) for name in _ARGUMENT_MATCHERS):
                rule["argsPattern"] = "."  # disables gemini's list of safe commands
        lines += ["[[rule]]", *_format_entries(rule)]
    return "\n".join(lines)


def _read_rules(file: Path) -> list[Json]:
    """As in gemini, an invalid file has no effect."""
    with suppress(ValueError, LookupError, TypeError):
        rules = tomllib.loads((read_current_text(file) or "").removeprefix("\ufeff"))["rule"]
        if all(rule["toolName"] and rule["decision"] and rule["priority"] >= 0 for rule in rules):
            return list(rules)
    return []


def _format_entries(table: Json) -> list[str]:
    return [f"{json.dumps(key)} = {_format_value(value)}" for key, value in table.items()]


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_format_entries(value))}}}"
    return json.dumps(value, ensure_ascii=False, default=str)
