"""Fetches a URL as text, from public addresses only."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

import httpx2
from pydantic import NonNegativeInt

from agentui.protocol.errors import Invalid, NotFound, TooLarge
from agentui.tools import documents, network
from agentui.tools.context import ToolContext
from agentui.tools.tool import tool

MAX_BYTES = 5 * 2**20
MAX_REDIRECTS = 5
TIMEOUT = 30.0
ALLOWLIST_VARIABLE = "AGENTUI_FETCH_ALLOW"

Resolver = Callable[[str], Awaitable[list[str]]]

_NAT64 = ip_network("64:ff9b::/96")


async def web_fetch(context: ToolContext, url: str, offset: NonNegativeInt = 0) -> str:
    """Fetch a URL as text. `offset` counts characters."""
    return documents.slice_text(await fetch_url(url, context.settings), offset)


async def _resolve_host(host: str) -> list[str]:
    addresses = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in addresses]


async def fetch_url(
    url: str,
    settings: Mapping[str, str],
    resolve: Resolver = _resolve_host,
    timeout: float = TIMEOUT,
) -> str:
    try:
        async with asyncio.timeout(timeout):
            target = httpx2.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                response, body = await _get_url(target, settings, resolve)
                if not response.has_redirect_location:
                    break
                target = target.join(response.headers["location"])
            else:
                raise Invalid(f"{url} redirects more than {MAX_REDIRECTS} times.")
    except TimeoutError:
        raise Invalid(f"{url} did not arrive within {timeout:g} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Invalid(f"{url} cannot be fetched: {str(error) or type(error).__name__}") from None
    if not response.is_success:
        raise Invalid(f"{target} answered {response.status_code} {response.reason_phrase}.")
    return await asyncio.to_thread(documents.extract_text, response, body)


async def resolve_public_addresses(
    host: str, settings: Mapping[str, str], resolve: Resolver
) -> list[str]:
    """Return the addresses of `host`. Raise `Invalid` if any is neither public nor allowlisted."""
    try:
        addresses = await resolve(host)
    except OSError, UnicodeError:
        raise NotFound(f"The host {host} was not found.") from None
    allowlist = settings.get(ALLOWLIST_VARIABLE, "").lower().replace(",", " ").split()
    for address in addresses:
        if not (_is_public(address) or host in allowlist or _is_allowlisted(address, allowlist)):
            raise Invalid(
                f"{host} is at {address}, which is not a public address. "
                f"The person can allow it in {ALLOWLIST_VARIABLE}."
            )
    return addresses


def _is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if inner := address.ipv4_mapped or address.sixtofour:
            return _is_public(str(inner))
        if address in _NAT64:
            return _is_public(str(ip_address(address.packed[-4:])))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _is_allowlisted(address: str, allowlist: list[str]) -> bool:
    for entry in allowlist:
        with suppress(ValueError):  # the entry is a hostname
            if ip_address(address) in ip_network(entry, strict=False):
                return True
    return False


async def _get_url(
    url: httpx2.URL, settings: Mapping[str, str], resolve: Resolver
) -> tuple[httpx2.Response, bytes]:
    if url.scheme not in ("http", "https") or not url.host:
        raise Invalid(f"{url} is not an http or https URL.")
    host = url.raw_host.decode()
    addresses = await resolve_public_addresses(host, settings, resolve)
    proxy = network.select_proxy(settings, str(url))
    # Connect to the checked address, since a second DNS lookup could return a different one.
    *others, last = [url] if proxy else [url.copy_with(host=address) for address in addresses]
    async with httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=8), **network.build_client_options(proxy)
    ) as client:
        for target in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await _download(client, url, target)
        return await _download(client, url, last)


async def _download(
    client: httpx2.AsyncClient, url: httpx2.URL, target: httpx2.URL
) -> tuple[httpx2.Response, bytes]:
    headers = {"Host": url.netloc.decode(), "User-Agent": "AgentUI", "Accept-Encoding": "gzip"}
    extensions = {} if target is url else {"sni_hostname": url.raw_host.decode()}
    body = bytearray()
    async with client.stream("GET", target, headers=headers, extensions=extensions) as response:
        if response.is_success:
            async for data in response.aiter_bytes():
                body += data
                if len(body) > MAX_BYTES:
                    raise TooLarge(f"{url} is over {MAX_BYTES >> 20} MB.")
    return response, bytes(body)


TOOLS = (tool(web_fetch, name="WebFetch", effect="remote", parallel=True),)
