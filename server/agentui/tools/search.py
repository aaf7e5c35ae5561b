"""Searches for files and text. Patterns run in a subprocess, since a thread cannot be killed."""

import asyncio
import glob as globs
import os
import re
import shutil
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from agentui.protocol.errors import Invalid, NotFound
from agentui.system.git import SAFE_OPTIONS
from agentui.tools.context import ToolContext
from agentui.tools.tool import FileAccess, tool

MAX_RESULTS = 200
MAX_LINE_LENGTH = 400  # characters
MAX_OUTPUT_BYTES = 50 * 2**20  # of a file listing
TIMEOUT = 30.0

_RG_OPTIONS = ("--no-config", "--hidden", "--no-require-git", "--no-messages")
_GIT_GREP_ARGUMENTS = (
    *(*SAFE_OPTIONS, "-c", "core.quotePath=false"),
    *("grep", "--no-index", "--exclude-standard", "--no-color"),
)


async def grep(
    context: ToolContext,
    pattern: str,
    path: str = ".",
    glob: str = "",
    ignore_case: bool = False,
    files_only: bool = False,
) -> str:
    """Search files for a regular expression. `glob` limits it, as in `*.py`. Skips what git
    ignores."""
    resolved = _resolve_existing_path(context, path)
    directory, targets = (resolved, []) if resolved.is_dir() else (resolved.parent, [resolved.name])
    options = ["-l" if files_only else "-n", "-H", *["-i"] * ignore_case, "-e", pattern]
    if rg := _find_program(context, "rg"):
        glob_options = ["-g", glob] if glob else []
        column_options = [f"--max-columns={MAX_LINE_LENGTH}", "--max-columns-preview"]
        argv = [
            rg,
            *_RG_OPTIONS,
            *glob_options,
            "-g",
            "!.git",
            *column_options,
            *options,
            "--",
            *(targets or ["."]),
        ]
    else:
        pathspecs = [f":(glob){expanded}" for expanded in _expand_braces(glob)] if glob else []
        pathspecs = [f":(literal){name}" for name in targets] or pathspecs
        argv = [_require_git(context), *_GIT_GREP_ARGUMENTS, "-IP", *options, "--", *pathspecs]
    lines, truncated = await _run_search(
        context, argv, directory, 2 * MAX_RESULTS * MAX_LINE_LENGTH
    )
    # Files arrive in any order, but each file's lines are contiguous and ordered.
    lines.sort(key=lambda line: line.partition(":")[0])
    return _format_results(
        context, directory, [line[: 2 * MAX_LINE_LENGTH] for line in lines], truncated
    )


async def glob(context: ToolContext, pattern: str, path: str = ".") -> str:
    """Find files by name, as in `*.py` or `src/**/*.{js,ts}`. Skips what git ignores."""
    directory = _resolve_existing_path(context, path)
    if rg := _find_program(context, "rg"):
        argv = [rg, *_RG_OPTIONS, "--files", "-g", "!.git"]
    else:
        # Matches no file, so -L lists all.
        argv = [_require_git(context), *_GIT_GREP_ARGUMENTS, "-L", "-F", "-e", os.urandom(16).hex()]
    names, truncated = await _run_search(context, argv, directory, MAX_OUTPUT_BYTES)
    patterns = _expand_braces(pattern.removeprefix(f"{directory}/").removeprefix("./"))
    regex = re.compile(
        "|".join(
            globs.translate(expanded, recursive=True, include_hidden=True) for expanded in patterns
        )
    )
    matches = await asyncio.to_thread(lambda: sorted(filter(regex.match, names)))
    return _format_results(context, directory, matches, truncated)


def _expand_braces(pattern: str) -> list[str]:
    """Return one pattern for each alternative in braces. A bare name matches at any depth."""
    if pattern.count(",") > 20:
        raise Invalid("The pattern has too many choices.")
    if braces := re.search(r"\{([^{}]*)\}", pattern):
        head, tail = pattern[: braces.start()], pattern[braces.end() :]
        return [
            expanded
            for alternative in braces[1].split(",")
            for expanded in _expand_braces(head + alternative + tail)
        ]
    return [pattern if "/" in pattern else f"**/{pattern}"]


def _resolve_existing_path(context: ToolContext, path: str) -> Path:
    resolved = context.resolve_path(path)
    if not (resolved.is_dir() or resolved.is_file()):
        raise NotFound(f"There is no file or folder {path}.")
    return resolved


def _find_program(context: ToolContext, program: str) -> str | None:
    return shutil.which(program, path=context.environ.get("PATH"))


def _require_git(context: ToolContext) -> str:
    if git := _find_program(context, "git"):
        return git
    raise NotFound("Searching needs ripgrep or git, and neither is installed.")


async def _run_search(
    context: ToolContext, argv: list[str], directory: Path, max_size: int
) -> tuple[list[str], bool]:
    """Return the output lines of `argv`, and whether the output was truncated at `max_size`."""
    process = await asyncio.create_subprocess_exec(
        *argv, cwd=directory, env=context.environ, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    assert process.stdout and process.stderr
    stderr_reader = asyncio.create_task(process.stderr.read())
    output = bytearray()
    try:
        async with asyncio.timeout(TIMEOUT):
            while len(output) < max_size and (data := await process.stdout.read(2**16)):
                output += data
            failed = len(output) < max_size and await process.wait() > 1
            if failed and not output and (stderr := await stderr_reader):
                raise Invalid(stderr.decode(errors="replace").strip())
    except TimeoutError:
        raise Invalid(f"The search was stopped after {TIMEOUT:g} s. Narrow it.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
        stderr_reader.cancel()
        await process.stdout.read()
        await process.wait()
    lines = output.decode(errors="replace").split("\n")
    return [line for line in lines if line], len(output) >= max_size


def _format_results(
    context: ToolContext, directory: Path, lines: list[str], truncated: bool
) -> str:
    """Join `lines`, with paths relative to `context.cwd` so that the other tools accept them."""
    prefix = f"{os.path.relpath(directory, context.resolve_path('.'))}/".removeprefix("./")
    shown = [prefix + line.removeprefix("./") for line in lines[:MAX_RESULTS]]
    if truncated or len(lines) > MAX_RESULTS:
        shown.append("[There are more. Narrow the search.]")
    return "\n".join(shown) or "[No match.]"


def _describe_access(
    context: ToolContext, pattern: str, path: str, glob: str, ignore_case: bool, **_: object
) -> FileAccess:
    _resolve_existing_path(context, path)
    return FileAccess(str(context.cwd / path), pattern, glob, ignore_case)


TOOLS = (
    tool(glob, name="Glob", effect="read"),
    tool(grep, name="Grep", effect="read", access=_describe_access),
)
