"""Extracts a PDF's text, since not every model accepts PDFs."""

from io import BytesIO

lazy import pypdf

from agentui.protocol.errors import Invalid


def extract_text(data: bytes, first_page: int, page_count: int, max_size: int) -> str:
    """Slow, so call it in a thread. Pages count from 1."""
    sections: list[str] = []
    try:
        pages = pypdf.PdfReader(BytesIO(data)).pages
        for number in range(first_page, len(pages) + 1):
            page = pages[number - 1].extract_text().strip() or "[No text: it may be a scan.]"
            if sections and (
                len(sections) >= page_count or sum(map(len, sections)) + len(page) > max_size
            ):
                sections.append(f"[{len(pages)} pages in all. Go on with offset {number}.]")
                break
            sections.append(f"[Page {number}]\n{page}")
    except pypdf.errors.PyPdfError as error:
        raise Invalid(f"The PDF cannot be read: {error}.") from None
    return "\n\n".join(sections) or f"[The PDF has {len(pages)} pages.]"
