"""The manual documents every command and option, and has no broken link."""

import re

import click

from agentui.cli.main import main
from agentui.core.chat.slash_commands import list_commands
from tests.support.tools import ROOT

PAGES = {file: file.read_text() for file in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
MANUAL = "\n".join(PAGES.values())
GLOBAL_OPTIONS = "--project --json"  # documented once, for all commands


def strip_code(text):
    return re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)


def list_anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def iter_commands(group=main, path="agentui"):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from iter_commands(command, f"{path} {name}")


def test_every_relative_link_resolves():
    broken = []
    for file, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", strip_code(text)):
            path, _, anchor = link.partition("#")
            target = (file.parent / path).resolve() if path else file
            if not target.exists() or (anchor and anchor not in list_anchors(PAGES[target])):
                broken.append(f"{file.name}: {link}")
    assert not broken, broken


def test_the_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    unlisted = [file.name for file in PAGES if f"({file.relative_to(ROOT)})" not in readme]
    assert unlisted == ["README.md"]


def test_every_command_and_option_is_documented():
    missing = []
    for name, command in iter_commands():
        group = " ".join(name.split()[:2])
        pages = " ".join([GLOBAL_OPTIONS, *(text for text in PAGES.values() if group in text)])
        options = (param for param in command.params if isinstance(param, click.Option))
        for spellings in (
            [name.split()[-1]],
            *(option.opts for option in options if not option.hidden),
        ):
            if not any(
                re.search(rf"(?<![\w-]){spelling}(?![\w-])", pages) for spelling in spellings
            ):
                missing.append(f"{name}: {spellings[-1]}")
    assert missing == []


def test_every_slash_command_is_documented():
    assert [command.name for command in list_commands() if f"`/{command.name}" not in MANUAL] == []
