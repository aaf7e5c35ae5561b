"""HTTP client configuration: the proxy from the settings, and the system's certificates."""

import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import SplitResult, urlsplit

import httpx2


def select_proxy(settings: Mapping[str, str], url: str) -> str | None:
    def get_setting(name: str) -> str:
        return settings.get(name) or settings.get(name.upper(), "")

    parts = urlsplit(url)
    proxy = get_setting(f"{parts.scheme}_proxy") or get_setting("all_proxy")
    if (
        not proxy
        or parts.hostname in ("localhost", "127.0.0.1", "::1")
        or _matches_no_proxy(parts, get_setting("no_proxy"))
    ):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _matches_no_proxy(url: SplitResult, no_proxy: str) -> bool:
    """An entry is a domain, with or without a port, and covers its subdomains."""
    entries = [entry.strip().lstrip(".") for entry in no_proxy.lower().split(",")]
    hosts = (url.hostname, url.netloc.rpartition("@")[2].lower())
    return no_proxy == "*" or any(
        f".{host}".endswith(f".{entry}") for host in hosts for entry in entries if entry
    )


def build_client_options(proxy: str | None) -> dict[str, Any]:
    """Return HTTP client options. Redirects stay off, as one could send a key to another host."""
    return {"proxy": proxy, "verify": _get_ssl_context(), "trust_env": False}


def create_client(settings: Mapping[str, str], url: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=30, **build_client_options(select_proxy(settings, url)))


@cache
def _get_ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
