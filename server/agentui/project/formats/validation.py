"""Validation for the registry and project files: lenient types, and errors with line numbers."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator
from pydantic_core import ErrorDetails

from agentui.project.formats.yaml_tree import FileError, YamlNode, format_location
from agentui.system.files import resolve_symlinks

_MESSAGES_BY_ERROR_TYPE = {
    "string_type": 'must be text. Quote it if it holds ": " or begins with [ or {',
    "tuple_type": "must be a list",
    "dict_type": "must hold lines of the form `key: value`",
    "model_type": "must hold lines of the form `key: value`",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
}


class ConfigSection(BaseModel):
    """A mapping in a config file. Its fields are the known keys; blank values are dropped."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_values(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value not in (None, "")}


def _create_list_validator(item_pattern: str | None) -> BeforeValidator:
    """Return a validator that converts a string to a list, and drops a list's blank items.

    The items are the matches of `item_pattern`, or the whole string if that is None.
    """

    def convert_to_list(value: Any) -> Any:
        if isinstance(value, str):
            return re.findall(item_pattern, value) if item_pattern else [value]
        return [item for item in value if item not in (None, "")] if type(value) is list else value

    return BeforeValidator(convert_to_list)


OneOrMore = _create_list_validator(None)
Separated = _create_list_validator(
    r"(?:\([^()]*\)|[^\s,])+"
)  # by commas or spaces outside parentheses
Lowered = BeforeValidator(lambda value: value.casefold() if isinstance(value, str) else value)
Line = Annotated[
    str, BeforeValidator(lambda value: " ".join(value.split()) if isinstance(value, str) else value)
]


def validate_section[S: ConfigSection](section: type[S], file: Path, node: YamlNode) -> S:
    try:
        return section.model_validate(node.to_python())
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
        raise FileError(file, node.find_line(*error["loc"]), _describe_error(error)) from None


def _describe_error(error: ErrorDetails) -> str:
    key = next((step for step in reversed(error["loc"]) if isinstance(step, str)), "This")
    if error["type"] == "missing":
        return f"`{key}` is missing."
    expected = _MESSAGES_BY_ERROR_TYPE.get(error["type"]) or re.sub(
        "^Input should", "must", error["msg"].removeprefix("Value error, ")
    )
    if isinstance(error["input"], str):
        expected += f", not {error['input'][:80]!r}"
    return f"`{key}` {expected}."


def check_unknown_keys(
    file: Path,
    node: YamlNode,
    known_keys: Collection[str],
    hints: Mapping[str, str | None] | None = None,
) -> list[str]:
    """Return a warning for each key of `node` that is not in `known_keys`.

    A probable typo, which would silently have no effect, raises FileError. `hints` maps a key to
    its error hint, or to None if the key is not a typo.
    """
    warnings = []
    for name, (key, _) in node.fields.items():
        if name in known_keys:
            continue
        if hints and name in hints:
            hint = hints[name]
        else:
            hint = (
                suggestion := _suggest_key(name, tuple(known_keys))
            ) and f"Did you mean `{suggestion}`?"
        if hint:
            raise FileError(file, key.line, f"`{key.text}` is not a key here. {hint}")
        warnings.append(
            format_location(file, key.line, f"`{key.text}` is unknown, and has no effect.")
        )
    return warnings


@lru_cache(maxsize=256)
def _suggest_key(name: str, known_keys: tuple[str, ...]) -> str | None:
    # The common suffix would make all `<engine>_model` keys close matches of each other.
    stems = {key.removesuffix("_model"): key for key in known_keys}
    stem = name.removesuffix("_model")
    close_matches = get_close_matches(stem, stems, 1, 0.75)
    close_matches += [key for key in stems if sorted(key) == sorted(stem)]
    close_matches += [key for key in stems if get_close_matches(name, [stems[key]], 1, 0.9)]
    return stems[close_matches[0]] if close_matches else None


def expand_path(base: Path, raw_path: str) -> Path:
    """Expand `~` in `raw_path` and make it absolute from `base`. Symlinks are not resolved."""
    try:
        return base / Path(raw_path).expanduser()
    except RuntimeError:  # `~name`, and no such user
        return base / raw_path


def resolve_path(base: Path, raw_path: str) -> Path:
    return resolve_symlinks(expand_path(base, raw_path))
