"""Reading, listing, writing and editing files."""

import asyncio
import os
import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from agentui.protocol.errors import Conflict, Invalid, NotFound, TooLarge
from agentui.system.files import report_write_errors, write_atomic
from agentui.tools import pdf
from agentui.tools.context import ToolContext
from agentui.tools.redaction import REDACTED
from agentui.tools.tool import FileAccess, Preview, Result, tool

MAX_TEXT_LENGTH = 28_000  # characters in one result
MAX_LINE_LENGTH = 2000
MAX_FILE_BYTES = 50 * 2**20
MAX_IMAGE_BYTES = 3_750_000  # 5 MB as base64, the lowest limit among the providers
MAX_ENTRIES = 500

_IMAGE_SUBTYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}

_edit_lock = threading.Lock()  # prevents one agent's edit from overwriting another's


def read(
    context: ToolContext, file_path: str, offset: NonNegativeInt = 1, limit: PositiveInt = 2000
) -> Result:
    """Read a text file with line numbers, an image, or a PDF's text. `offset` and `limit` count
    lines, or a PDF's pages."""
    return read_contents(context, context.resolve_path(file_path), max(offset, 1), limit)


def read_contents(context: ToolContext, path: Path, offset: int = 1, limit: int = 2000) -> Result:
    data = _read_bytes(path)
    context.file_hashes[path] = hash(data)
    if subtype := _IMAGE_SUBTYPES.get(path.suffix.lower()):
        if len(data) > MAX_IMAGE_BYTES:
            raise TooLarge(
                f"{path.name} is over {MAX_IMAGE_BYTES / 1e6:g} MB. Make a smaller copy."
            )
        return Result(f"The image {path.name}.", images=((f"image/{subtype}", data),))
    if data.startswith(b"%PDF-"):
        return Result(pdf.extract_text(data, offset, limit, MAX_TEXT_LENGTH))
    if b"\0" in data[:8000]:
        raise Invalid(f"{path.name} is not UTF-8 text, an image or a PDF.")
    text = data.decode("utf-8-sig", errors="replace")
    lines = text.removesuffix("\n").split("\n") if text else []
    output_lines: list[str] = []
    size = 0
    for number, line in islice(enumerate(lines, 1), offset - 1, None):
        if size > MAX_TEXT_LENGTH - MAX_LINE_LENGTH or len(output_lines) >= limit:
            output_lines.append(f"[{len(lines):,} lines in all. Go on with offset {number}.]")
            break
        suffix = " [line cut]" if len(line) > MAX_LINE_LENGTH else ""
        output_lines.append(f"{number}\t{line[:MAX_LINE_LENGTH].removesuffix('\r')}{suffix}")
        size += len(output_lines[-1]) + 1
    return Result("\n".join(output_lines) or f"[The file has {len(lines):,} lines.]")


def ls(context: ToolContext, path: str = ".") -> str:
    """List a folder."""
    if not (directory := context.resolve_path(path)).is_dir():
        raise NotFound(f"There is no folder {path}.")
    with os.scandir(directory) as entries:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in entries)
    footer = [f"[and {len(names) - MAX_ENTRIES:,} more]"] if len(names) > MAX_ENTRIES else []
    return "\n".join(names[:MAX_ENTRIES] + footer) or "[The folder is empty.]"


async def write(context: ToolContext, file_path: str, content: str) -> str:
    """Create a file, or replace all of one that you have read."""
    return await _apply_edit(context, lambda: _preview_write(context, file_path, content))


async def edit(context: ToolContext, file_path: str, old_string: str, new_string: str) -> str:
    """Replace `old_string`, which must occur exactly once in the file."""
    return await _apply_edit(
        context, lambda: _preview_edit(context, file_path, old_string, new_string)
    )


def _preview_write(context: ToolContext, file_path: str, content: str) -> Preview:
    path = context.resolve_path(file_path)
    _reject_redacted(content)
    before = _read_text(path) if path.exists() else ""
    if before != content and not _is_unchanged_since_read(context, path, before):
        reason = "has changed since you read it" if path in context.file_hashes else "exists"
        raise Conflict(f"{file_path} {reason}. Read it before you replace it.")
    return Preview(str(path), before, content)


def _is_unchanged_since_read(context: ToolContext, path: Path, text: str) -> bool:
    return not text or context.file_hashes.get(path) == hash(text.encode(errors="surrogateescape"))


def _preview_edit(
    context: ToolContext, file_path: str, old_string: str, new_string: str
) -> Preview:
    path = context.resolve_path(file_path)
    _reject_redacted(new_string)
    before = _read_text(path)
    if not old_string or old_string == new_string:
        raise Invalid("`old_string` must not be empty, and must differ from `new_string`.")
    # `Read` strips carriage returns, so the model's strings have none.
    old, new = (
        text.replace("\r\n", "\n").replace("\n", "\r\n") for text in (old_string, new_string)
    )
    if "\r\n" not in before or old not in before:
        old, new = old_string, new_string
    if (index := before.find(old)) < 0:
        raise NotFound(f"`old_string` is not in {file_path}. Read the file, and copy it exactly.")
    if before.find(old, index + 1) >= 0:
        raise Invalid(f"`old_string` is in {file_path} more than once. Add the lines around it.")
    return Preview(str(path), before, before.replace(old, new))


async def _apply_edit(context: ToolContext, build_preview: Callable[[], Preview]) -> str:
    def write_file() -> str:
        with _edit_lock:
            preview = build_preview()
            path = Path(preview.path)
            with report_write_errors(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not os.access(path, os.W_OK):
                raise Invalid(f"{path.name} is read-only.")
            write_atomic(path, data := preview.after.encode(errors="surrogateescape"))
            if _is_unchanged_since_read(context, path, preview.before):
                context.file_hashes[path] = hash(data)
        return f"Wrote {path}."

    return await asyncio.to_thread(write_file)


def _reject_redacted(text: str) -> None:
    if REDACTED in text:
        raise Invalid(f"{REDACTED} stands for a secret, which this would destroy. Edit around it.")


def _read_text(path: Path) -> str:
    """Decode so that bytes that are not valid UTF-8 are preserved by an edit."""
    return _read_bytes(path).decode(errors="surrogateescape")


def _read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise NotFound(f"{path} does not exist.")
    if not path.is_file():  # reading a FIFO would block forever
        raise Invalid(f"{path} is not a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TooLarge(f"{path.name} is over {MAX_FILE_BYTES >> 20} MB. Search it instead.")
    return path.read_bytes()


def _describe_access(context: ToolContext, file_path: str, **_: object) -> FileAccess:
    # Rejects a path outside the project before approval is requested.
    context.resolve_path(file_path)
    return FileAccess(str(context.cwd / file_path))


TOOLS = (
    tool(read, name="Read", effect="read", access=_describe_access),
    tool(ls, name="LS", effect="read"),
    tool(write, name="Write", effect="edit", preview=_preview_write, access=_describe_access),
    tool(edit, name="Edit", effect="edit", preview=_preview_edit, access=_describe_access),
)
