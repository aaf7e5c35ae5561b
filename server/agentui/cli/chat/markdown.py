"""Renders streamed Markdown on a terminal, at a cost that does not grow with earlier text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions
from rich.markdown import Markdown
from rich.segment import Segment

from agentui.cli.terminal.sanitize import sanitize_text
from agentui.protocol.events import Span

MAX_BLOCK_LENGTH = 4000  # characters; past this it is drawn in pieces

# With HTML on, rich would drop `Vec<T>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_FENCE = re.compile(r" *(`{3,}(?!.*`)|~{3,})")


@dataclass
class RenderedMarkdown:
    text: str
    max_lines: int | None = None  # render only this many final lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
        markdown.parsed = _PARSER.parse(sanitize_text(self.text))
        for token in (child for block in markdown.parsed for child in block.children or ()):
            token.type = "hardbreak" if token.type == "softbreak" else token.type
        lines = console.render_lines(markdown, options.update(height=None), pad=False)
        for line in lines[-self.max_lines :] if self.max_lines else lines:
            # Again, since parsing turns `&#13;` into the character.
            yield from (Segment(sanitize_text(part.text), part.style) for part in line)
            yield Segment.line()


@dataclass
class MarkdownStream:
    """Buffers one streaming message, and returns each finished block once."""

    tail: str = ""
    start: int = 0  # the offset of `tail` in the message
    spans: dict[int, Span] = field(default_factory=dict)
    _scanned_length: int = 0
    _fence: str = ""  # the opening line of the code block that the scan is in
    _tail_fence: str = ""  # the opening line of the code block that `tail` starts in

    def pop_finished_blocks(self) -> str:
        cut, fence = 0, ""
        while (end := self.tail.find("\n", self._scanned_length) + 1) > 0:
            line, self._scanned_length = self.tail[self._scanned_length : end], end
            if match := _FENCE.match(line):
                if not self._fence:
                    self._fence = line
                elif line.strip() == match[1] and match[1].startswith(
                    _get_fence_marker(self._fence)
                ):
                    self._fence = ""
            if not (self._fence or line.strip()) or end - cut > MAX_BLOCK_LENGTH:
                cut, fence = end, self._fence
        if not cut and len(self.tail) > 2 * MAX_BLOCK_LENGTH:
            cut, fence = len(self.tail), self._fence
        if not cut:
            return ""
        block = self.format_tail(cut)
        self.tail, self.start, self._tail_fence = self.tail[cut:], self.start + cut, fence
        self._scanned_length = max(self._scanned_length - cut, 0)
        return block

    def format_tail(self, length: int | None = None) -> str:
        """The tail, with a label in place of each tag's markup."""
        text, start = self.tail[:length], self.start
        for _, span in sorted(self.spans.items(), reverse=True):
            target = span.attributes.get("agent") or span.attributes.get("path") or ""
            label = "**" + f"{span.name} {target}".strip() + ":** "
            edits = (
                (span.body_end, span.end, "\n"),
                (span.start, span.body_start, label),
            )
            for first, last, replacement in edits:
                if (
                    first is not None
                    and last is not None
                    and start <= first <= last <= start + len(text)
                ):
                    text = text[: first - start] + replacement + text[last - start :]
        return self._tail_fence + text


def _get_fence_marker(line: str) -> str:
    match = _FENCE.match(line)
    return match[1] if match else ""
