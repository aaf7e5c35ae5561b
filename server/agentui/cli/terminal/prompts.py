"""Prompts the user to answer a question, or denies it if there is no terminal."""

import json
import os
import select
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from agentui.cli.terminal.sanitize import print_stderr, sanitize_line, sanitize_text
from agentui.client import Client
from agentui.protocol.errors import Conflict
from agentui.protocol.events import Answer, Question

UNATTENDED_ANSWER = (
    "Nobody is there to answer. Go on without it, and say what you left out or assumed."
)
READING_DELAY = 0.5  # seconds without input between a question and its prompt
_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}

IsOpen = Callable[[], bool]


class _QuestionClosed(Exception):
    """The question was answered elsewhere, or withdrawn."""


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def show_changes(root: Path, changes: list[str]) -> None:
    print_stderr(
        "\n  ".join([f"{root} asks for more than it has been given:", *map(sanitize_line, changes)])
    )


def confirm_trust(root: Path, changes: list[str]) -> bool:
    if not is_interactive():
        return False
    show_changes(root, changes)
    return _read_line("Approve that? [y/N] ", lambda: True).lower() in ("y", "yes")


def colorize_diff(diff: str) -> str:
    lines = sanitize_text(diff).rstrip("\n").split("\n")
    return "\n".join(click.style(line, fg=_DIFF_COLORS.get(line[:1])) for line in lines)


def resolve_question(client: Client, question: Question, *, color: bool = True) -> None:
    def is_open() -> bool:
        return any(candidate.id == question.id for candidate in client.list_questions())

    with suppress(Conflict):
        if not is_interactive():
            client.answer_question(question.id, Answer(allow=False, message=UNATTENDED_ANSWER))
            print_stderr(
                f"Denied, with nobody to ask: {question.agent}: {sanitize_line(question.title)}"
            )
            return
        try:
            if question.choices:
                answer = _prompt_for_choices(question, is_open)
            else:
                answer = _prompt_for_approval(question, is_open, color)
        except _QuestionClosed:
            print_stderr("\nThat was answered elsewhere, or withdrawn.")
        else:
            client.answer_question(question.id, answer)


def _prompt_for_approval(question: Question, is_open: IsOpen, color: bool) -> Answer:
    tool, pattern = question.tool, question.pattern
    print_stderr(f"\n{question.agent} asks: {sanitize_line(question.title)}")
    if tool and tool.diff:
        click.echo(colorize_diff(tool.diff), err=True, color=color)
    elif tool:  # in full, since a title has only the first line
        for key, value in tool.input.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            print_stderr(f"  {key}: {text}".replace("\n", "\n    "))
    always_hint = f", [a]lways allow {sanitize_line(pattern)}" if pattern else ""
    reply = _read_line(f"[y]es{always_hint}, [N]o, or say what to do instead: ", is_open)
    if pattern and reply.lower() in ("a", "always"):
        return Answer(allow=True, always=True)
    if reply.lower() in ("y", "yes"):
        return Answer(allow=True)
    return Answer(allow=False, message="" if reply.lower() in ("n", "no") else reply)


def _prompt_for_choices(question: Question, is_open: IsOpen) -> Answer:
    answers = {}
    for choice in question.choices:
        print_stderr(f"\n{question.agent} asks: {choice.question}")
        options = {str(number): option for number, option in enumerate(choice.options, 1)}
        for number, option in options.items():
            print_stderr(
                f"  {number}. {sanitize_line(option.label)}  {sanitize_line(option.description)}"
            )
        hint = "Numbers" if choice.multiple else "A number"
        reply = _read_line(f"{hint}, or text: " if options else "Your answer: ", is_open)
        selections = reply.replace(",", " ").split() if choice.multiple else [reply]
        if all(selection in options for selection in selections):
            reply = ", ".join(options[selection].label for selection in selections)
        if reply:
            answers[choice.question] = reply
    return Answer(allow=bool(answers), answers=answers)


def discard_type_ahead() -> None:
    """Call between a question and its prompt. Piped input is left as it is.

    Lines are dropped until none arrives for `READING_DELAY`, so that a repeated or held key
    cannot answer a question that the user has not read.
    """
    if not sys.stdin.isatty():
        return
    discarded = False
    while select.select([sys.stdin], [], [], READING_DELAY)[0]:
        if not os.read(sys.stdin.fileno(), 65536):  # end of input
            break
        discarded = True
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # an incomplete line
    if discarded:
        print_stderr("Ignored what was typed before this prompt.")


def _read_line(prompt: str, is_open: IsOpen) -> str:
    discard_type_ahead()
    click.echo(prompt, err=True, nl=False)
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        if not is_open():
            raise _QuestionClosed
    return os.read(sys.stdin.fileno(), 65536).decode(errors="replace").strip()
