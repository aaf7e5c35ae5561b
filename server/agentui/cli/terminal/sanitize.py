"""Replaces control characters in untrusted text, so that it cannot control the terminal."""

import click

# Every control character but tab and newline becomes its Unicode symbol (ESC becomes ␛).
# Bidirectional controls are replaced too, since they could disguise one command as another.
_REPLACEMENTS = (
    {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\t\n"}
    | {0x7F: "␡"}
    | dict.fromkeys([*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], "\ufffd")
)


def sanitize_text(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_REPLACEMENTS)


def sanitize_line(text: str) -> str:
    return sanitize_text(" ".join(text.split()))


def print_stdout(text: str = "") -> None:
    click.echo(sanitize_text(text))


def print_stderr(text: str) -> None:
    """Diagnostics go to stderr, so that stdout has only the command's result."""
    click.echo(sanitize_text(text), err=True)
