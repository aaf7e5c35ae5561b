"""Searches the web through the provider that the settings configure."""

import html
import re
from collections.abc import Mapping
from typing import Any

import httpx2

from agentui.protocol.errors import Invalid
from agentui.tools import network
from agentui.tools.context import ToolContext
from agentui.tools.tool import Tool, tool

MAX_RESULTS = 8

# The first one set is used.
_PROVIDER_VARIABLES = ("SEARXNG_URL", "BRAVE_API_KEY", "TAVILY_API_KEY")


async def web_search(context: ToolContext, query: str) -> str:
    """Search the web."""
    variable = next(filter(context.settings.get, _PROVIDER_VARIABLES))
    method, url, request = _build_request(context.settings, variable, query)
    try:
        async with network.create_client(context.settings, url) as client:
            response = await client.request(method, url, **request)
        if not response.is_success:
            status = f"{response.status_code} {response.reason_phrase}"
            raise Invalid(f"The search provider answered {status}. Check {variable}.")
        body = response.json()
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise Invalid(f"The search failed: {error!r}. Check {variable}.") from None
    results = (body.get("web") or body).get("results", [])[:MAX_RESULTS]
    return "\n\n".join(map(_format_result, results)) or "[No results.]"


def _build_request(
    settings: Mapping[str, str], variable: str, query: str
) -> tuple[str, str, dict[str, Any]]:
    value = settings[variable]
    if variable == "SEARXNG_URL":
        url = f"{value.rstrip('/').removesuffix('/search')}/search"
        return "GET", url, {"params": {"q": query, "format": "json"}}
    if variable == "BRAVE_API_KEY":
        base = settings.get("BRAVE_BASE_URL", "https://api.search.brave.com").rstrip("/")
        headers = {"X-Subscription-Token": value, "Accept": "application/json"}
        params = {"q": query, "count": MAX_RESULTS}
        return "GET", f"{base}/res/v1/web/search", {"params": params, "headers": headers}
    base = settings.get("TAVILY_BASE_URL", "https://api.tavily.com").rstrip("/")
    body = {"query": query, "max_results": MAX_RESULTS}
    return "POST", f"{base}/search", {"json": body, "headers": {"Authorization": f"Bearer {value}"}}


def _format_result(result: dict[str, Any]) -> str:
    description = result.get("description") or ""  # Brave's is HTML
    snippet = result.get("content") or html.unescape(re.sub("</?strong>", "", description))
    return f"{result.get('title', '')}\n{result.get('url', '')}\n{snippet[:1000]}"


_SEARCH_TOOL = tool(web_search, name="WebSearch", effect="remote", parallel=True)


def list_tools(settings: Mapping[str, str]) -> list[Tool]:
    return [_SEARCH_TOOL] if any(map(settings.get, _PROVIDER_VARIABLES)) else []
