"""Hooks around the agent's calls to its model and to its tools."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentui.system.jsonlines import Json
from agentui.tools.tool import Result

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage, ModelResponse
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.settings import ModelSettings


@dataclass(frozen=True)
class ModelCall:
    messages: list[ModelMessage]
    settings: ModelSettings
    parameters: ModelRequestParameters


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: Json


class Middleware:
    """Override either method to change the call or the result, or to return without `proceed`."""

    async def model(
        self, call: ModelCall, proceed: Callable[[ModelCall], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await proceed(call)

    async def tool(self, use: ToolUse, proceed: Callable[[ToolUse], Awaitable[Result]]) -> Result:
        """The permission check applies to the `ToolUse` that is passed to `proceed`."""
        return await proceed(use)


def chain_hooks[C, R](
    hooks: Sequence[Callable[[C, Callable[[C], Awaitable[R]]], Awaitable[R]]],
    handler: Callable[[C], Awaitable[R]],
) -> Callable[[C], Awaitable[R]]:
    """The first hook is the outermost."""
    return (lambda call: hooks[0](call, chain_hooks(hooks[1:], handler))) if hooks else handler
