"""Converts a downloaded document to text, and splits the text into pages for the model."""

import httpx2
lazy import bs4
lazy import markdownify

from agentui.protocol.errors import Invalid
from agentui.tools import pdf

MAX_TEXT_LENGTH = 25_000  # characters in one result


def extract_text(response: httpx2.Response, body: bytes) -> str:
    """Slow, so call it in a thread."""
    content_type = response.headers.get("content-type", "").lower()
    if body.startswith(b"%PDF-"):
        return pdf.extract_text(body, 1, 1000, 20 * MAX_TEXT_LENGTH)
    if "html" in content_type:
        return convert_to_markdown(body, response.charset_encoding)
    if b"\0" in body[:8000]:
        raise Invalid(f"It is {content_type or 'binary'}, which is not text.")
    return body.decode(response.encoding or "utf-8", errors="replace")


def convert_to_markdown(html: str | bytes, encoding: str | None = None) -> str:
    page = bs4.BeautifulSoup(html, "html.parser", from_encoding=encoding)
    for element in page(["script", "style", "noscript", "svg", "template", "img"]):
        element.decompose()
    return str(markdownify.MarkdownConverter(heading_style="atx").convert_soup(page)).strip()


def slice_text(text: str, offset: int) -> str:
    end = offset + MAX_TEXT_LENGTH
    footer = f"\n[{len(text):,} characters in all. Go on with offset {end}.]" * (len(text) > end)
    return text[offset:end] + footer
