"""Builds a provider's SDK client and model. No key, URL or proxy is read from `os.environ`."""

import importlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2
from pydantic_ai.models import Model
lazy import anthropic
lazy import groq
lazy import httpx
lazy import openai
lazy from pydantic_ai.models.anthropic import AnthropicModel
lazy from pydantic_ai.models.groq import GroqModel
lazy from pydantic_ai.models.ollama import OllamaModel
lazy from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
lazy from pydantic_ai.providers.anthropic import AnthropicProvider
lazy from pydantic_ai.providers.groq import GroqProvider
lazy from pydantic_ai.providers.ollama import OllamaProvider
lazy from pydantic_ai.providers.openai import OpenAIProvider

from agentui.engines.api.settings import PROVIDERS, Endpoint
from agentui.engines.errors import EngineError
from agentui.tools import network

DEFAULT_WINDOW = 128_000  # tokens

_NO_TOOLS_IN_CHAT = "openai_chat_function_tools_require_reasoning_off"


class ProviderClient:
    """An SDK client and its model. The constructor is slow, so call it in a thread."""

    sdk: Any
    model: Model
    uses_responses_api = False  # whether it uses OpenAI's Responses API
    has_fetched_window = False  # whether the context window was requested from Ollama

    def __init__(self, endpoint: Endpoint, settings: Mapping[str, str]) -> None:
        self.endpoint = endpoint
        self.proxy = network.select_proxy(settings, endpoint.url)
        provider, name = endpoint.provider.name, endpoint.model or ""
        library: Any = httpx if provider == "groq" else httpx2
        # The coordinator enforces the idle timeout. `ModelRequester` retries, so that it can report
        # each retry.
        timeout = library.Timeout(3600, connect=10)
        try:
            self._http = library.AsyncClient(
                timeout=timeout, **network.build_client_options(self.proxy)
            )
        except (ValueError, ImportError) as error:
            cause = "SOCKS needs the package socksio" if isinstance(error, ImportError) else ""
            problem = f"The proxy for {provider} cannot be used: {cause or 'it is not a URL'}."
            raise EngineError("failed", f"{problem} Check HTTPS_PROXY and ALL_PROXY.") from None
        options: dict[str, Any] = {
            "base_url": endpoint.url,
            "api_key": endpoint.key,
            "http_client": self._http,
            "timeout": timeout,
            "max_retries": 0,
        }
        if provider == "anthropic":
            self.sdk = anthropic.AsyncAnthropic(**options)
            self.model = AnthropicModel(name, provider=AnthropicProvider(anthropic_client=self.sdk))
        elif provider == "groq":
            self.sdk = groq.AsyncGroq(**options)
            self.model = GroqModel(name, provider=GroqProvider(groq_client=self.sdk))
        elif provider == "ollama":
            self.sdk = _omit_environment_headers(openai.AsyncOpenAI(**options))
            self.model = OllamaModel(name, provider=OllamaProvider(openai_client=self.sdk))
        else:
            self.sdk = openai.AsyncOpenAI(**options)
            openai_provider = OpenAIProvider(openai_client=self.sdk)
            self.model = OpenAIChatModel(name, provider=openai_provider)
            # Most compatible servers offer only Chat Completions, in which new models reject tools.
            prefers_responses = endpoint.is_official or bool(
                self.model.profile.get(_NO_TOOLS_IN_CHAT)
            )
            self.uses_responses_api = (
                endpoint.api == "responses" if endpoint.api else prefers_responses
            )
            if self.uses_responses_api:
                self.model = OpenAIResponsesModel(name, provider=openai_provider)
        # Both SDKs import more modules on the first access.
        _ = self.sdk.beta.messages if provider == "anthropic" else self.sdk.chat.completions
        self.window = self.model.context_window or DEFAULT_WINDOW

    async def list_models(self) -> list[str]:
        """Return the provider's model ids, or [] if the request fails."""
        with suppress(Exception):
            return sorted(model.id for model in (await self.sdk.models.list(timeout=5)).data or ())
        return []

    async def fetch_context_window(self) -> int | None:
        """Return the model's context length in Ollama, which silently truncates longer prompts."""
        url, name = self.endpoint.url.removesuffix("/v1"), self.endpoint.model
        with suppress(httpx2.HTTPError, ValueError, KeyError, TypeError):
            for model in (await self._http.get(f"{url}/api/ps", timeout=2)).json()["models"]:
                if model["name"] in (name, f"{name}:latest"):
                    return int(model["context_length"])
        return None

    async def close(self) -> None:
        await self._http.aclose()


def _omit_environment_headers(sdk: openai.AsyncOpenAI) -> openai.AsyncOpenAI:
    """Drop OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS, which are for OpenAI and may hold a key."""
    required = {
        "Accept": "application/json",
        "Content-Type": "application/json",
        "User-Agent": sdk.user_agent,
        "Authorization": f"Bearer {sdk.api_key}",
    }
    headers: dict[str, Any] = {
        name: required.get(name.title(), openai.omit) for name in (*sdk.default_headers, *required)
    }
    return sdk.with_options(default_headers=headers)


def preload_provider(name: str) -> None:
    importlib.import_module(f"pydantic_ai.models.{name}")
    provider = PROVIDERS[name]
    ProviderClient(Endpoint(provider, provider.url, "none", provider.model or "none"), {})
