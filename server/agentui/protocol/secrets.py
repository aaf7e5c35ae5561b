"""Detects secrets in text. A match is reported by its kind, never by its value."""

import re
from collections.abc import Iterator

TOKEN_PATTERNS = {
    "an AWS access key": r"\b(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{50})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "a Slack token": r"\bxox[abprs]-[A-Za-z0-9-]{20}",
    "a Stripe key": r"\b[sr]k_live_[A-Za-z0-9]{20}",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a model provider's key": r"\b(?:sk-|xai-|gsk_)(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Z])[\w-]{32}",
}
_SECRETS = {
    "a private key": r"-----BEGIN (?:[A-Z]+ )?PRIVATE KEY(?: BLOCK)?-----",
    **TOKEN_PATTERNS,
    "a password in a URL": r"://[^\s:/@]{1,99}:(?=[^\s/@]{0,99}\d)[^\s/@${<]{8,99}@",
    "a bearer token": r"\bBearer (?=[\w.-]{0,99}\d)(?=[\w.-]{0,99}[a-z])[\w.-]{32}",
    "a secret in a variable": (
        r"(?:PASSWORD|SECRET|API_KEY|ACCESS_KEY|TOKEN)="
        r"(?=[\w+/-]{0,99}\d)(?=[\w+/-]{0,99}[a-z])[A-Za-z0-9][A-Za-z0-9+/]{19}"
    ),
    "a hard-coded secret": (
        r"(?i:password|passwd|secret|api_?key|token)\w{0,20}[\"']?\s*[:=]\s*"
        r"[\"'](?=[^\"'\s]{0,99}\d)(?=[^\"'\s]{0,99}[A-Za-z])[^\"'\s${<]{16,99}[\"']"
    ),
}
_SECRET_PATTERNS = {name: re.compile(pattern) for name, pattern in _SECRETS.items()}


def find_secret(text: str) -> str | None:
    return next((name for name, pattern in _SECRET_PATTERNS.items() if pattern.search(text)), None)


def find_secrets_by_line(text: str) -> Iterator[tuple[int, str]]:
    if find_secret(text):
        for number, line in enumerate(text.split("\n"), 1):
            if name := find_secret(line):
                yield number, name
