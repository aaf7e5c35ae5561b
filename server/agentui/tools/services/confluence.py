"""Confluence tools. On Cloud they use REST API version 2, except for search and downloads."""

import asyncio
import html
import re
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import NonNegativeInt

from agentui.tools import documents
from agentui.tools.services.service import (
    Id,
    Limit,
    Service,
    format_listing,
    get_nested,
    parse_page_offset,
    quote_path_segment,
)
from agentui.tools.tool import Result

V1, V2 = "/rest/api", "/api/v2"


class Confluence:
    def __init__(self, service: Service) -> None:
        self.service = service
        if service.cloud and not service.url.endswith("/wiki"):
            service.url += "/wiki"

    async def confluence_search(self, cql: str, limit: Limit = 20, page: Id | None = None) -> str:
        """Search Confluence with CQL, such as `type = page AND text ~ "export"`."""
        results, next_page = await self._fetch_page(f"{V1}/search", limit, page, cql=cql)
        entries = (
            f"{get_nested(result, 'content', 'type') or result.get('entityType')} "
            f"{get_nested(result, 'content', 'id')}"
            f": {_strip_highlights(result['title'])}\n"
            f"{_strip_highlights(get_nested(result, 'excerpt'))}".strip()
            for result in results
        )
        return format_listing(entries, next_page, "\n\n")

    async def confluence_page(self, id: Id, offset: NonNegativeInt = 0) -> str:
        """Read a Confluence page as Markdown, by its id."""
        if self.service.cloud:
            page = await self.service.get_json(
                f"{V2}/pages/{quote_path_segment(id)}", **{"body-format": "view"}
            )
        else:
            page = await self.service.get_json(
                f"{V1}/content/{quote_path_segment(id)}", expand="body.view,version"
            )
        heading = f"# {page['title']} (version {get_nested(page, 'version', 'number')})"
        return documents.slice_text(
            f"{heading}\n\n{await asyncio.to_thread(_format_body, page)}", offset
        )

    async def confluence_comments(
        self,
        page_id: Id,
        kind: Literal["footer", "inline"] = "footer",
        limit: Limit = 20,
        page: Id | None = None,
    ) -> str:
        """Read a Confluence page's comments, with their replies."""
        if self.service.cloud:
            path = f"{V2}/pages/{quote_path_segment(page_id)}/{kind}-comments"
            roots, next_page = await self._fetch_page(
                path, limit, page, **{"body-format": "storage"}
            )
            results = [result for root in roots for result in await self._fetch_thread(root, kind)]
        else:
            path = f"{V1}/content/{quote_path_segment(page_id)}/child/comment"
            query = {"expand": "body.view,version", "depth": "all", "location": kind}
            results, next_page = await self._fetch_page(path, limit, page, **query)
        return format_listing(map(_format_comment, results), next_page, "\n\n")

    async def confluence_attachments(
        self, page_id: Id, limit: Limit = 50, page: Id | None = None
    ) -> str:
        """List a Confluence page's attachments."""
        cloud, id = self.service.cloud, quote_path_segment(page_id)
        path = f"{V2}/pages/{id}/attachments" if cloud else f"{V1}/content/{id}/child/attachment"
        results, next_page = await self._fetch_page(path, limit, page)
        sizes = (
            get_nested(result, "fileSize") or get_nested(result, "extensions", "fileSize")
            for result in results
        )
        pairs = zip(results, sizes, strict=True)
        return format_listing(
            (f"{result['id']}: {result['title']} ({size} bytes)" for result, size in pairs),
            next_page,
        )

    async def confluence_attachment(
        self, page_id: Id, id: Id, offset: NonNegativeInt = 0
    ) -> str | Result:
        """Read a Confluence attachment (text, PDF or image)."""
        if self.service.cloud:  # its own download link refuses API tokens
            path = (
                f"{V1}/content/{quote_path_segment(page_id)}"
                f"/child/attachment/{quote_path_segment(id)}/download"
            )
        else:
            link = (await self.service.get_json(f"{V1}/content/{quote_path_segment(id)}"))[
                "_links"
            ]["download"]
            path = f"/{link.lstrip('/')}"
        return await self.service.get_attachment(path, offset)

    async def _fetch_page(
        self, path: str, limit: int, page: str | None, **query: Any
    ) -> tuple[list[Any], str | None]:
        key = "cursor" if self.service.cloud else "start"
        query[key] = page if self.service.cloud else parse_page_offset(page)
        response = await self.service.get_json(path, limit=limit, **query)
        next_query = parse_qs(urlsplit(get_nested(response, "_links", "next")).query)
        return response["results"], next(iter(next_query.get(key, [])), None)

    async def _fetch_thread(self, comment: Any, kind: str) -> list[Any]:
        """Return `comment` and all of its replies, which Cloud returns one level at a time."""
        thread, page = [comment], None
        while True:
            path = f"{V2}/{kind}-comments/{quote_path_segment(comment['id'])}/children"
            replies, page = await self._fetch_page(path, 100, page, **{"body-format": "storage"})
            for reply in replies:
                thread += await self._fetch_thread(reply, kind)
            if not page:
                return thread


def _format_comment(comment: Any) -> str:
    version = comment.get("version")
    author = get_nested(version, "by", "displayName") or get_nested(version, "authorId")
    timestamp = get_nested(version, "when") or get_nested(version, "createdAt")
    quoted = get_nested(comment, "properties", "inlineOriginalSelection")
    suffix = (
        f", on {quoted!r}"
        if quoted
        else ", in reply"
        if get_nested(comment, "parentCommentId")
        else ""
    )
    return f"{author}, {timestamp}{suffix}:\n{_format_body(comment)}"


def _format_body(content: Any) -> str:
    stored = get_nested(content, "body", "storage", "value")
    # The storage format wraps code in CDATA, which HTML does not support.
    escaped = re.sub(
        r"(?s)<!\[CDATA\[(.*?)]]>", lambda match: f"<pre>{html.escape(match[1])}</pre>", stored
    )
    return documents.convert_to_markdown(get_nested(content, "body", "view", "value") or escaped)


def _strip_highlights(text: str) -> str:
    return html.unescape(re.sub("@@@(end)?hl@@@", "", text)).strip()
