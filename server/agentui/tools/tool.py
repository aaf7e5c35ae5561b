"""Defines `Tool`, and builds one from a type-annotated function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from agentui.protocol.errors import Invalid
from agentui.system.jsonlines import Json
from agentui.tools.context import ToolContext

Effect = Literal[
    "read",  # changes nothing, and stays in the project
    "edit",  # changes the file that `preview` names
    "command",  # runs its argument `command`
    "remote",  # reaches outside the project
    "act",  # a library user's function, which may have side effects
]


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    images: tuple[tuple[str, bytes], ...] = ()  # (media type, data) pairs


@dataclass(frozen=True)
class Preview:
    """An edit that has not been applied yet."""

    path: str  # absolute, with symlinks resolved
    before: str
    after: str


@dataclass(frozen=True)
class FileAccess:
    """The file whose content a call can reveal, or the directory that it searches."""

    path: str  # absolute, with symlinks not followed
    pattern: str | None = None  # set for a search
    glob: str = ""
    ignore_case: bool = False


@dataclass(frozen=True, kw_only=True)
class Tool:
    """`check` and `run` raise a `Refusal` for an error that the model may correct."""

    name: str
    description: str
    schema: Json
    run: Callable[[ToolContext, Json], Awaitable[Result]]  # takes the result of `check`
    check: Callable[[Json], Json] = dict
    effect: Effect = "act"
    parallel: bool = False  # it has no side effects, so it may run concurrently
    preview: Callable[..., Preview] | None = None  # takes the function's own arguments
    access: Callable[..., FileAccess | None] | None = None  # takes the same


def tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    effect: Effect = "act",
    parallel: bool | None = None,
    preview: Callable[..., Preview] | None = None,
    access: Callable[..., FileAccess | None] | None = None,
) -> Tool:
    """Build a `Tool` whose description and schema are `function`'s docstring and annotations.

    A `ToolContext` parameter is injected. `function` returns text, a `Result` or a
    JSON-serializable value. A synchronous function runs in a thread.
    """
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    context_names = [
        parameter.name for parameter in parameters if parameter.annotation is ToolContext
    ]
    model_parameters = [
        parameter for parameter in parameters if parameter.name not in context_names
    ]
    arguments = _build_arguments_model(function.__name__, model_parameters)

    def check(values: Json) -> Json:
        try:
            checked = arguments.model_validate(values)
        except ValidationError as invalid:
            # Models pass null for an argument that they mean to omit.
            if nulls := [error["loc"] for error in invalid.errors() if error["input"] is None]:
                non_null_values = {
                    key: value for key, value in values.items() if (key,) not in nulls
                }
                if non_null_values != values:
                    return check(non_null_values)
            problems = (
                f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in invalid.errors()
            )
            raise Invalid(f"Wrong arguments. {'; '.join(problems)}.") from None
        return {
            parameter.name: getattr(checked, f"p_{parameter.name}")
            for parameter in model_parameters
        }

    async def run(context: ToolContext, values: Json) -> Result:
        values = values | dict.fromkeys(context_names, context)
        if inspect.iscoroutinefunction(function):
            value = await function(**values)
        else:
            value = await asyncio.to_thread(function, **values)
        if isinstance(value, Result):
            return value
        return Result(value if isinstance(value, str) else to_json(value, fallback=str).decode())

    schema = arguments.model_json_schema(schema_generator=_UntitledSchemaGenerator)
    del schema["title"]
    return Tool(
        name=name or function.__name__,
        description=inspect.getdoc(function) or "",
        schema=schema,
        run=run,
        check=check,
        effect=effect,
        parallel=effect == "read" if parallel is None else parallel,
        preview=preview,
        access=access,
    )


def _build_arguments_model(name: str, parameters: list[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise Invalid(f"{name} cannot be a tool: a model cannot pass `{parameter}` by name.")
        if parameter.annotation is parameter.empty:
            raise Invalid(f"{name} cannot be a tool: `{parameter.name}` has no type.")
        default = ... if parameter.default is parameter.empty else parameter.default
        # The prefix keeps `json` or `copy` from clashing with pydantic's own attributes.
        fields[f"p_{parameter.name}"] = (parameter.annotation, Field(default, alias=parameter.name))
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


class _UntitledSchemaGenerator(GenerateJsonSchema):
    """Omits field titles, which repeat the name and would cost tokens in every request."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False
