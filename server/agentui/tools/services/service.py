"""The HTTP client for one service: its URL, credentials and error messages."""

import asyncio
import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any
from urllib.parse import quote

import httpx2
from pydantic import Field

from agentui.protocol.errors import Invalid, NotFound, TooLarge
from agentui.tools import documents, network
from agentui.tools.files import MAX_IMAGE_BYTES
from agentui.tools.tool import Result

MAX_BYTES = 20 * 2**20
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")

Limit = Annotated[int, Field(ge=1, le=100)]
Id = Annotated[str, Field(coerce_numbers_to_str=True)]  # models omit a number's quotes


class Service:
    def __init__(self, name: str, settings: Mapping[str, str]) -> None:
        self.name, self._prefix, self._settings = name, name.upper(), settings
        self.url = self._get_setting("URL").rstrip("/")
        host = re.split(r"[/:?#]", self.url.split("://")[-1])[0].lower()
        if host.endswith(".atlassian.net"):  # users paste the URL of a page
            self.url = f"https://{host}"
        cloud_setting = self._get_setting("CLOUD").casefold()
        hosted = host.endswith((".atlassian.net", ".atlassian.com", ".jira.com"))
        self.cloud = cloud_setting in ("1", "true", "yes") if cloud_setting else hosted
        self.authorization = self._build_authorization()

    def _get_setting(self, name: str) -> str:
        return self._settings.get(f"{self._prefix}_{name}", "").strip()

    def _build_authorization(self) -> str | None:
        secret = self._get_setting("API_TOKEN") or self._get_setting("PASSWORD")
        if secret and (user := self._get_setting("USERNAME")):
            return f"Basic {base64.b64encode(f'{user}:{secret}'.encode()).decode()}"
        token = self._get_setting("PERSONAL_TOKEN") or secret
        return f"Bearer {token}" if token else None

    async def get_json(self, path: str, /, **query: Any) -> Any:
        _, body = await self.get(path, "application/json", **query)
        try:
            return json.loads(body.removeprefix(b")]}'"))  # Gerrit's guard against script tags
        except ValueError:
            raise Invalid(
                f"{self.name} did not answer with JSON, so this may be a sign-in page. "
                f"Check {self._prefix}_URL and its credentials."
            ) from None

    async def get_attachment(self, path: str, offset: int) -> str | Result:
        """Return an attachment as text, or as an image."""
        response, body = await self.get(path, "*/*")
        content_type = response.headers.get("content-type", "").partition(";")[0]
        if content_type in IMAGE_TYPES:
            if len(body) > MAX_IMAGE_BYTES:
                raise TooLarge(f"The image is over {MAX_IMAGE_BYTES / 1e6:g} MB.")
            return Result(f"[An image, {content_type}.]", images=((content_type, body),))
        return documents.slice_text(
            await asyncio.to_thread(documents.extract_text, response, body), offset
        )

    async def get(self, path: str, accept: str, /, **query: Any) -> tuple[httpx2.Response, bytes]:
        """Send a GET request. A cross-origin redirect, as for a download, drops the credentials."""
        headers = {"Accept": accept} | (
            {"Authorization": authorization} if (authorization := self.authorization) else {}
        )
        params = {name: value for name, value in query.items() if value is not None} or None
        body = bytearray()
        try:
            async with (
                network.create_client(self._settings, self.url) as client,
                client.stream(
                    "GET", self.url + path, params=params, headers=headers, follow_redirects=True
                ) as response,
            ):
                async for data in response.aiter_bytes():
                    body += data
                    if len(body) > MAX_BYTES:
                        raise TooLarge(f"{self.name}'s answer is over {MAX_BYTES >> 20} MB.")
        except httpx2.LocalProtocolError, UnicodeEncodeError:  # their messages contain the token
            raise Invalid(f"{self.name}'s token holds characters that no token has.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise Invalid(
                f"{self.name} cannot be reached: {cause} Check {self._prefix}_URL."
            ) from None
        self._raise_for_status(response, bytes(body))
        return response, bytes(body)

    def _raise_for_status(self, response: httpx2.Response, body: bytes) -> None:
        status, name = response.status_code, self._prefix
        secret = "PASSWORD (an HTTP password)" if name == "GERRIT" else "API_TOKEN"
        alternative = "" if self.cloud or name == "GERRIT" else f", or {name}_PERSONAL_TOKEN"
        advice = f"Set {name}_USERNAME and {name}_{secret}{alternative}."
        # Jira treats an expired token as anonymous, and then answers a search with an empty list.
        if re.search(
            "AUTHENTICAT(ED_FAILED|ION_DENIED)", response.headers.get("x-seraph-loginreason", "")
        ):
            raise Invalid(f"{self.name} refused the credentials, which may have expired. {advice}")
        if response.is_success:
            return
        detail = _extract_error_message(response, body)
        message = f"{self.name} answered {status} {response.reason_phrase}. {detail}"
        is_anonymous = not self.authorization or (self.cloud and not self._get_setting("USERNAME"))
        if status == 401 or (status in (403, 404) and is_anonymous):
            raise Invalid(f"{message.strip()} {advice}")
        if status == 404:
            raise NotFound(f"{message.strip()} It does not exist, or this account may not see it.")
        if retry_after := response.headers.get("retry-after"):
            raise Invalid(f"{message.strip()} Try again after {retry_after} s.")
        raise Invalid(message.strip())


def _extract_error_message(response: httpx2.Response, body: bytes) -> str:
    content_type = response.headers.get("content-type", "")
    if "json" not in content_type:
        return body[:500].decode(errors="replace").strip() if "text/plain" in content_type else ""
    try:
        document = json.loads(body)
        errors = document.get("errors") or []  # a dict in Jira, a list in Confluence Cloud
        messages = (
            errors.values() if isinstance(errors, dict) else (error["title"] for error in errors)
        )
        return " ".join(
            [*document.get("errorMessages", []), *messages, document.get("message", "")]
        )[:500]
    except ValueError, AttributeError, KeyError, TypeError:
        return ""


def quote_path_segment(name: str | int) -> str:
    """Percent-encode `name`, which is arbitrary model input, as exactly one URL path segment."""
    if not (text := str(name).strip()).strip("."):
        raise Invalid(f"{name!r} is not an id.")
    return quote(text, safe="")


def format_listing(entries: Iterable[str], next_page: object, separator: str = "\n") -> str:
    """Join `entries`. `next_page` is the `page` argument for the next page, if there is one."""
    text = separator.join(entries) or "[None.]"
    return (
        f"{text}\n[There are more. Go on with page {json.dumps(str(next_page))}.]"
        if next_page
        else text
    )


def parse_page_offset(page: str | None) -> int:
    """Parse `page` for a service that paginates by offset."""
    if page and not page.isdecimal():
        raise Invalid("`page` must be the one that the last result named.")
    return int(page or 0)


def get_nested(value: Any, *keys: str) -> Any:
    """Return the field at `keys`, or "" if it is missing or null."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return "" if value is None else value
