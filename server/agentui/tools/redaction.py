"""Removes secrets from command environments and from text that is shown, stored or sent."""

import re
from collections.abc import Iterable, Mapping

REDACTED = "[hidden by AgentUI]"
MIN_SECRET_LENGTH = 12  # a shorter value is more likely a word such as `ollama` than a key

_SECRET_NAME = re.compile(
    r"(^|_)((API|ACCESS|PRIVATE)?KEYS?|(AUTH)?TOKENS?|SECRETS?|PASS|PAT|CREDENTIALS?|COOKIE|DSN)(_|$)"
    r"|PASSW(OR)?D|PASSPHRASE|WEBHOOK|SECRET$|TOKEN$|_PWD$|_AUTH$|_CUSTOM_HEADERS$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/@\s:]*:([^/\s]+)@")


def is_secret(name: str) -> bool:
    # GIT_CONFIG_KEY_n holds a setting's name, and git fails if one is missing.
    return bool(_SECRET_NAME.search(name)) and not name.startswith("GIT_CONFIG_KEY_")


def remove_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if not is_secret(name) and not _URL_PASSWORD.search(value)
    }


def list_secret_values(variables: Iterable[tuple[str, str]]) -> list[str]:
    """Return the secret values in `variables`, longest first. Paths and plain URLs are excluded."""
    secrets = set()
    for name, value in variables:
        secrets.update(_URL_PASSWORD.findall(value))
        if is_secret(name) and not value.startswith(("/", "~", "./", "http://", "https://")):
            # Split by line: a private key may be shown with line numbers or with literal `\n`.
            lines = map(str.strip, re.split(r"\n|\\n", value))
            secrets.update(line for line in lines if not line.startswith("-----"))
    return sorted(
        (secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH), key=len, reverse=True
    )


def redact_secrets(text: str, secrets: Iterable[str]) -> str:
    """Replace `secrets` and lone surrogates, which a file's name or content can introduce."""
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text.encode(errors="replace").decode()
