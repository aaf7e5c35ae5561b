"""Streams one model request, retries transient errors and converts the rest to `EngineError`."""

import asyncio
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
)

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.api.clients import ProviderClient
from agentui.engines.api.middleware import Middleware, ModelCall, chain_hooks
from agentui.engines.api.settings import ProviderSettings
from agentui.engines.errors import EngineError
from agentui.protocol.events import Delta, Retry, Usage, Withdrawn
from agentui.protocol.text import summarize_line
from agentui.protocol.turns import KeepAlive, MessageEnded
from agentui.tools.redaction import redact_secrets

FIRST_DELAY = 0.5  # seconds, doubled each time
MAX_DELAY = 60.0  # a longer Retry-After is treated as a usage limit

_TRANSIENT_ERRORS = (
    errors.ModelRateLimitError,
    errors.ModelUnavailableError,
    errors.ModelServerError,
    errors.ModelConnectionError,
    errors.ModelEmptyResponseError,
    errors.ModelInvalidResponseError,
    httpx2.TransportError,
)
# Local servers report these errors only in the message text.
_TOO_LONG = re.compile(r"exceed.*context (size|length|window)", re.IGNORECASE)
_NO_TOOLS = re.compile(r"not support(ed)?.{0,20}\btool|tool.{0,20}not supported", re.IGNORECASE)


class ContextOverflowError(EngineError):
    """The history does not fit the model's window."""


class ImagesUnsupportedError(EngineError):
    """The model rejected an image."""


class ModelRequester:
    def __init__(
        self,
        turn: ActiveTurn,
        client: ProviderClient,
        settings: ProviderSettings,
        middleware: Sequence[Middleware],
    ) -> None:
        self._turn, self._client, self._settings = turn, client, settings
        self._middleware = middleware
        self.streamed_text = ""  # the emitted part of the current reply

    async def request_response(self, call: ModelCall, *, show: bool = True) -> ModelResponse:
        was_requested = False

        async def send_request(call: ModelCall) -> ModelResponse:
            nonlocal was_requested
            was_requested = True
            return await self._request_with_retries(call, show)

        response = await chain_hooks(
            [middleware.model for middleware in self._middleware], send_request
        )(call)
        if show and not was_requested and response.text:
            self._turn.emit(Delta(text=response.text))
        self.streamed_text = ""
        return response

    async def _request_with_retries(self, call: ModelCall, show: bool) -> ModelResponse:
        retries = self._settings.retries
        for attempt in count(1):
            try:
                response = await self._stream_response(call, show)
                break
            except (errors.AgentRunError, errors.UserError, httpx2.TransportError) as error:
                delay = self._get_retry_delay(error, attempt)
                if delay is None or attempt > retries:
                    raise await self.explain_error(error) from None
                self.streamed_text = ""
                self._turn.emit(Withdrawn(role="thinking"))
                self._turn.emit(Withdrawn())
                cause = self._format_error(error)
                self._turn.emit(Retry(cause=cause, attempt=attempt, attempts=retries, delay=delay))
                await asyncio.sleep(delay)
        self._turn.emit(self._build_usage(response))
        return response

    async def _stream_response(self, call: ModelCall, show: bool) -> ModelResponse:
        turn, last_keepalive = self._turn, time.monotonic()
        async with model_request_stream(
            self._client.model,
            call.messages,
            model_settings=call.settings,
            model_request_parameters=call.parameters,
            instrument=False,
        ) as stream:
            async for event in stream:
                match event if show else None:
                    case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                        self._emit_text(text)
                    case PartStartEvent(part=TextPart(content=text)):
                        if self.streamed_text:
                            turn.emit(MessageEnded())
                        self._emit_text(text)
                    case (
                        PartDeltaEvent(delta=ThinkingPartDelta(content_delta=str(text)))
                        | PartStartEvent(part=ThinkingPart(content=text))
                    ) if text:
                        turn.emit(Delta(role="thinking", text=redact_secrets(text, ())))
                    case _ if time.monotonic() - last_keepalive > 1:
                        last_keepalive = time.monotonic()
                        turn.emit(KeepAlive())
            response = stream.get()
        # Some compatible servers omit the finish reason or the usage; a truncated stream has
        # neither.
        is_complete = response.finish_reason and response.usage.total_tokens
        if not (is_complete or (response.provider_details or {}).get("finish_reason")):
            raise errors.ModelConnectionError(self._client.model.model_name, "The reply broke off")
        return response

    def _emit_text(self, text: str) -> None:
        if text := redact_secrets(text, ()):
            self.streamed_text += text
            self._turn.emit(Delta(text=text))

    def _build_usage(self, response: ModelResponse) -> Usage:
        usage, endpoint, cost = response.usage, self._client.endpoint, None
        if endpoint.is_official and endpoint.provider.name != "ollama":
            with suppress(LookupError, ValueError):  # a model with no known price
                cost = float(response.cost().total_price)
        return Usage(
            input=max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0),
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
            cost=cost,
        )

    def _get_retry_delay(self, error: Exception, attempt: int) -> float | None:
        if (
            not isinstance(error, _TRANSIENT_ERRORS)
            or _is_usage_limit(error)
            or self._is_ollama_unreachable(error)
        ):
            return None
        backoff = min(FIRST_DELAY * 2 ** min(attempt - 1, 8), MAX_DELAY) * random.uniform(0.8, 1)
        return round(getattr(error, "retry_after", None) or backoff, 3)

    def _is_ollama_unreachable(self, error: Exception) -> bool:
        is_ollama = self._client.endpoint.provider.name == "ollama"
        return (
            is_ollama and isinstance(error, errors.ModelConnectionError) and not self.streamed_text
        )

    def _format_error(self, error: Exception) -> str:
        body = getattr(error, "body", None)
        while isinstance(body, dict):
            body = body.get("error") or body.get("message")
        secrets = [*self._settings.secrets]
        if len(key := self._client.endpoint.key) > 6:
            secrets.append(key)
        return summarize_line(
            redact_secrets(str(body or error) or type(error).__name__, secrets), 400
        ).rstrip(".")

    async def explain_error(self, error: Exception) -> EngineError:
        endpoint, message = self._client.endpoint, self._format_error(error)
        provider, name, detail = endpoint.provider, endpoint.provider.name, f"It said: {message}."
        url_advice = "" if endpoint.is_official else f" Check {provider.url_variables[0]}."
        if self._is_ollama_unreachable(error):
            problem = (
                f"ollama does not answer at {endpoint.display_url}. OLLAMA_HOST says where it is."
            )
            return EngineError("down", problem, "ollama serve")
        if _is_usage_limit(error):
            retry_after = getattr(error, "retry_after", None)
            resets = time.time() + retry_after if retry_after else None
            return EngineError(
                "usage_limit", f"The {name} account is at a limit. {detail}", resets=resets
            )
        if isinstance(error, errors.ModelAuthenticationError):
            advice = self._settings.describe_key_source(provider)
            return EngineError("logged_out", f"{name} refused the key. {detail} {advice}")
        if isinstance(error, errors.ModelNotFoundError):
            problem = f"{name} at {endpoint.display_url} has no model {endpoint.model!r}. {detail}"
            if name != "ollama" and "model" not in message.lower():  # as for a path that lacks /v1
                problem += url_advice
            return await self.explain_model_error(problem, endpoint.model)
        if isinstance(error, errors.ModelContextWindowExceededError) or _TOO_LONG.search(message):
            advice = "Send less, or start a new conversation with /clear."
            return ContextOverflowError(
                "failed", f"This is too long for the {name} model. {detail} {advice}"
            )
        if isinstance(error, _TRANSIENT_ERRORS):
            return EngineError(
                "down", f"{name} at {endpoint.display_url} gives no answer: {message}.{url_advice}"
            )
        if _NO_TOOLS.search(message):
            advice = f"Set another `{name}_model`, or give the agent `tools: []`."
            return EngineError("failed", f"{name} refused the request. {detail} {advice}")
        rejects_images = any(
            word in message.lower() for word in ("image", "vision", "multimodal", "a string")
        )
        return (ImagesUnsupportedError if rejects_images else EngineError)(
            "failed", f"{name} refused the request. {detail}"
        )

    async def explain_model_error(self, problem: str, requested_model: str | None) -> EngineError:
        provider, available_models = (
            self._client.endpoint.provider,
            await self._client.list_models(),
        )
        advice = f"Set `{provider.name}_model` for the agent, or {provider.model_variable}."
        listed = f" It has: {', '.join(available_models[:20])}." if available_models else ""
        pull = provider.name == "ollama" and (requested_model or not available_models)
        fix = f"ollama pull {requested_model or 'MODEL'}" if pull else None
        return EngineError("failed", f"{problem} {advice}{listed}", fix)


def _is_usage_limit(error: Exception) -> bool:
    if isinstance(error, errors.ModelRateLimitError):
        is_exhausted = "usage_limit" in (error.provider_error_code or "")
        return is_exhausted or (error.retry_after or 0) > MAX_DELAY
    return isinstance(error, errors.ModelQuotaExceededError)
