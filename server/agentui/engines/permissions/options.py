"""Parse a command's arguments against an allow-list of options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache


@dataclass
class Arguments:
    options: list[tuple[str, str]] = field(default_factory=list)  # names, with a value or ""
    operands: list[str] = field(default_factory=list)
    separate_values: list[str] = field(default_factory=list)  # values that were their own argument

    def has_option(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def get_values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]


def parse_arguments(specification: str, argv: Sequence[str]) -> Arguments | None:
    """Return None if `argv` has an option that `specification` lacks, or an abbreviated one.

    In `specification`, `-abc` lists short options and `--name` a long one. The suffix `:` marks a
    required value, and `?` an optional one, which must be attached. `-#` admits a count, as `-5`.
    """
    suffixes, arguments, remaining = _parse_specification(specification), Arguments(), iter(argv)
    for argument in remaining:
        if argument == "--":
            arguments.operands += remaining
        elif argument == "-" or not argument.startswith("-"):
            arguments.operands.append(argument)
        elif "-#" in suffixes and re.fullmatch(r"-[0-9]+", argument):
            arguments.options.append(("-#", argument[1:]))
        else:
            for name, attached_value in _split_option(argument, suffixes):
                if name not in suffixes or (attached_value is not None and not suffixes[name]):
                    return None
                value = attached_value
                if value is None and suffixes[name] == ":":
                    if (value := next(remaining, None)) is None:
                        return None
                    arguments.separate_values.append(value)
                arguments.options.append((name, value or ""))
    return arguments


def _split_option(argument: str, suffixes: dict[str, str]) -> list[tuple[str, str | None]]:
    """Split `--name=value` or a cluster such as `-rnA3` into names and attached values."""
    if argument.startswith("--"):
        name, separator, value = argument.partition("=")
        return [(name, value if separator else None)]
    options: list[tuple[str, str | None]] = []
    for index, letter in enumerate(argument[1:], 2):
        if suffixes.get(f"-{letter}"):
            return [*options, (f"-{letter}", argument[index:] or None)]
        options.append((f"-{letter}", None))
    return options


@cache
def _parse_specification(specification: str) -> dict[str, str]:
    suffixes: dict[str, str] = {}
    for item in specification.split():
        stem = item.rstrip(":?")
        names = [stem] if stem.startswith("--") else [f"-{letter}" for letter in stem[1:]]
        suffixes |= dict.fromkeys(names, item.removeprefix(stem))
    return suffixes
