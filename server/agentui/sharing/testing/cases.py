"""Parses test files. A heading names a test, `Prompt:` is its task, list items are assertions."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError, read_text
from agentui.sharing.testing.assertions import parse_assertion

TESTS_DIRECTORY = ".agentui/tests"

_HEADING = re.compile(r"#{1,6}\s*(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_LIST_ITEM = re.compile(
    r"(?:[-*+]\s+|[-\u2013\u2014](?=\w)|\u2022\s*|\d+[.)]\s+)(?:\[[ xX]\]\s*)?(.*)"
)
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_PROMPT = re.compile(
    r"(?i)[*_]*(?:prompt|given)(?: to `?([\w-]+)`?)?[*_]* ?[:\uff1a](?:[*_]{2})?(.*)"
)


@dataclass
class Case:
    name: str
    file: Path
    line: int
    agent: str | None = None
    prompt: str | None = None
    sentences: list[tuple[int, str]] = field(default_factory=list)  # (line number, sentence)


def read_cases(file: Path) -> list[Case]:
    text = re.sub(r"\r\n?", "\n", read_text(file).removeprefix("\ufeff"))
    body = frontmatter.parse_document(file, text).body
    first_line_number = text.count("\n", 0, text.rfind(body)) + 1
    cases, levels = [Case(file.stem, file, first_line_number)], [0]
    in_prompt = False  # whether the following text continues the prompt
    for line_number, kind, content in _iter_blocks(file, body.split("\n"), first_line_number):
        case = cases[-1]
        if kind.startswith("#"):
            cases.append(Case(content, file, line_number))
            levels.append(len(kind))
            in_prompt = False
        elif kind in ("text", "item") and (prompt_match := _PROMPT.fullmatch(content)):
            if case.prompt is not None:
                name = f"{case.name.partition(' (line ')[0]} (line {line_number})"
                cases.append(case := Case(name, file, line_number))
                levels.append(levels[-1])
            case.agent, case.prompt, in_prompt = prompt_match[1], prompt_match[2].strip(), True
        elif kind == "item" or (kind == "text" and parse_assertion(content)):
            case.sentences.append((line_number, content))
            in_prompt = False
        elif in_prompt:
            case.prompt = f"{case.prompt}\n{content}"
    # A heading with no content is a title if it has subheadings, and otherwise an empty test.
    test_cases = [
        case
        for case, level, next_level in zip(cases, levels, [*levels[1:], 0], strict=True)
        if case.sentences or case.prompt is not None or next_level <= level
    ]
    for case in test_cases:
        case.prompt = case.prompt and case.prompt.strip()
    return test_cases


def _iter_blocks(
    file: Path, lines: list[str], first_line_number: int
) -> Iterator[tuple[int, str, str]]:
    """Yield `(line number, kind, content)`, where kind is `#…`, `item`, `text` or `quoted`.

    A fenced code block is one `quoted` block.
    """
    rows = enumerate(zip(lines, [*lines[1:], ""], strict=True), first_line_number)
    for line_number, (raw, next_line) in rows:
        line = raw.strip()
        if line.endswith("-->"):
            line = line.partition("<!--")[0].strip()
        if fence := _FENCE.fullmatch(line):
            fenced_lines = []
            for _, (raw, _) in rows:
                if re.fullmatch(rf"{fence[1] or fence[2]}+", raw.strip()):
                    break
                fenced_lines.append(raw)
            else:
                raise FileError(file, line_number, "This code fence is never closed.")
            yield line_number, "quoted", textwrap.dedent("\n".join(fenced_lines))
        elif line.startswith("<!--"):
            if "-->" in line:
                raise FileError(
                    file, line_number, "Put what follows the comment on a line of its own."
                )
            if not any("-->" in raw for _, (raw, _) in rows):
                raise FileError(file, line_number, "This comment is never closed.")
        elif heading := _HEADING.fullmatch(line):
            yield line_number, "#" * (len(line) - len(line.lstrip("#"))), heading[1].rstrip("# ")
        elif line.startswith(">"):
            yield line_number, "quoted", line[1:].removeprefix(" ")
        elif item := _LIST_ITEM.fullmatch(line):
            yield line_number, "item", item[1]
        elif line.startswith("|"):  # a table row is an invalid assertion, not ignored prose
            yield line_number, "item", line
        elif line and _UNDERLINE.fullmatch(next_line.strip()) and not _is_assertion_or_prompt(line):
            yield line_number, "#" if "=" in next_line else "##", line
        elif not _UNDERLINE.fullmatch(line):
            yield line_number, "text", line


def _is_assertion_or_prompt(line: str) -> bool:
    return bool(parse_assertion(line) or _PROMPT.fullmatch(line))
