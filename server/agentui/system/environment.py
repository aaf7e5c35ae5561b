"""Reads a file of `NAME=value` lines: a `.env`, or a service's secrets."""

import re
from functools import lru_cache
from io import StringIO
from pathlib import Path

lazy from dotenv.parser import parse_stream

from agentui.protocol.errors import Invalid, TooLarge

MAX_BYTES = 2**20


def read_env_file(file: Path, relevant_pattern: re.Pattern[str] | None = None) -> dict[str, str]:
    """Parse `file` without expanding variables. An error never quotes a line, which may be secret.

    For a file that other programs read too, pass `relevant_pattern`: an invalid line is then
    skipped unless it matches.
    """
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{file} is over {MAX_BYTES >> 20} MB, too big for a file of variables.")
    return dict(_parse_env(file, data, relevant_pattern))


@lru_cache(maxsize=32)
def _parse_env(file: Path, data: bytes, relevant_pattern: re.Pattern[str] | None) -> dict[str, str]:
    variables = {}
    for line in parse_stream(StringIO(data.decode("utf-8-sig", "replace"), newline=None)):
        source, name, value = line.original.string, line.key or "", line.value
        if not line.error and (
            not name or (relevant_pattern and value is None and name.isidentifier())
        ):
            continue  # a comment, or a name alone, which Compose takes from the environment
        if value is not None and re.fullmatch(r"\w+", name) and not re.search("[\0\ufffd]", value):
            variables[name] = value
        elif not relevant_pattern or relevant_pattern.search(
            source.replace("\0", "")
        ):  # UTF-16 has those between letters
            number = line.original.line + source[: -len(source.lstrip())].count("\n")
            advice = "write NAME=value, close any quotes, and save the file as UTF-8"
            raise Invalid(f"{file}, line {number}: {advice}.")
    return variables
