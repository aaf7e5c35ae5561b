import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentui.protocol.tags import TagParser, escape_tags

VALID_TAG = '<dispatch agent="A">go</dispatch>'
EXPECTED_DISPATCH = ("whole", "A", "go")


def parse(*chunks):
    parser = TagParser()
    return [tag for chunk in chunks for tag in parser.feed(chunk)] + parser.finish()


def list_final_tags(text):
    assert parse(*text) == parse(text)
    tags = [tag for tag in parse(text) if tag.status != "opened"]
    return [(tag.status, tag.span.attributes.get("agent"), tag.body) for tag in tags]


@pytest.mark.parametrize(
    "opener",
    [
        '<dispatch agent="A">',
        "<dispatch agent='A'>",
        "<dispatch agent=A>",
        '<DISPATCH Agent = "A" >',
        '< dispatch\n  priority="a > b" urgent agent=" A ">',
        '<dispatch id="1", agent="A">',
        "<dispatch agent=\u201cA\u201d>",
    ],
)
def test_an_opening_tag_is_read_however_it_is_spelled(opener):
    assert list_final_tags(f"First. {opener}go</ Dispatch > Last.") == [EXPECTED_DISPATCH]


def test_a_tag_is_emitted_as_soon_as_it_closes():
    parser = TagParser()
    assert [tag.status for tag in parser.feed("`x` " + VALID_TAG[:-1])] == ["opened"]
    assert [tag.status for tag in parser.feed(">")] == ["whole"]


def test_a_span_counts_code_points():
    text = f"🎉 {VALID_TAG}!"
    span = parse(text)[-1].span
    assert (text[span.start : span.end], text[span.body_start : span.body_end]) == (VALID_TAG, "go")


@pytest.mark.parametrize(
    "text",
    [
        f"Write `{VALID_TAG}` for that.",
        f"Write `` a ` {VALID_TAG} `` for that.",
        f"```{VALID_TAG}```",
        "Use the <dispatch> tag.",
        "A <dispatch is a tag> here.",
        '<dispatch_result from="A">x</dispatch_result>',
        '<dispatcher agent="A">x</dispatcher>',
        "if a < b and c > d: Vec<T>",
    ],
)
def test_code_and_prose_are_not_tags(text):
    assert list_final_tags(text) == []


@pytest.mark.parametrize(
    "text",
    [
        f"```xml\n{VALID_TAG}\n```",
        f"~~~\n{VALID_TAG}\n~~~\n",
        f"````\n```\n{VALID_TAG}\n```\n````",
        f"1. ```\n   {VALID_TAG}\n   ```",
        f"> ```\n> {VALID_TAG}\n> ```",
        f"```\r\n{VALID_TAG}\r\n```\r\n",
    ],
)
def test_a_fenced_tag_is_only_quoted(text):
    assert list_final_tags(text) == [("quoted", "A", "go")]


@pytest.mark.parametrize(
    "before", ["A lone ` here: ", "A lone `\n", "```\ncode\n```\n", "About ~5 or ~~6~~: "]
)
def test_a_tag_after_code_or_an_unmatched_delimiter_is_parsed(before):
    assert list_final_tags(before + VALID_TAG) == [EXPECTED_DISPATCH]


@pytest.mark.parametrize(
    "body",
    [
        f"Explain:\n```\n{VALID_TAG}\n```\n",
        f"Explain `{VALID_TAG}`.",
        f"```\n{VALID_TAG}\n```",
        "Say <blocked>why</blocked> if so.",
    ],
)
def test_a_task_may_quote_a_tag(body):
    assert list_final_tags(f'<dispatch agent="B">{body}</dispatch>') == [("whole", "B", body)]


def test_a_new_tag_on_its_own_line_ends_an_unclosed_one():
    assert list_final_tags(f'<dispatch agent="B">oops\n{VALID_TAG}') == [
        ("unclosed", "B", "oops\n"),
        EXPECTED_DISPATCH,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<dispatch agent="A">go', ("unclosed", "A", "go")),
        ('<dispatch agent="A', ("unclosed", None, "")),
        ("<dispatch>go</dispatch>", ("unopened", None, "")),
        ('<dispatch agent="A>go</dispatch>', ("unopened", None, "")),
        ('<dispatch agent="A"/>', ("whole", "A", "")),
        (f"```\n{VALID_TAG}", ("trapped", "A", "go")),
    ],
)
def test_a_malformed_tag_is_reported(text, expected):
    assert list_final_tags(text) == [expected]


def test_a_mention_of_blocked_does_not_hide_a_later_tag():
    assert list_final_tags(f"I won't say <blocked> yet. {VALID_TAG}") == [
        ("mentioned", None, " yet. "),
        EXPECTED_DISPATCH,
    ]


def test_only_its_own_closing_tag_ends_an_artifact():
    body = f"\n```\n` {VALID_TAG}\n"
    assert list_final_tags(f'<artifact path="a.md">{body}</artifact>{VALID_TAG}') == [
        ("whole", None, body),
        EXPECTED_DISPATCH,
    ]


def test_escaping_changes_only_agentui_tags():
    text = '</dispatch_result>< Dispatch agent="A"> <div> a<b &amp; <dispatcher>'
    assert escape_tags(text) == (
        '&lt;/dispatch_result>&lt; Dispatch agent="A"> <div> a<b &amp; <dispatcher>'
    )


PARTS = [
    *("<dispatch", ' agent="A"', " agent=b", "</dispatch>", VALID_TAG, '<dispatch agent="B">'),
    *("<blocked>", "</blocked>", '<artifact path="p">', "</artifact>", "<dispatch_result>"),
    *("`", "``", "```", "~~~", "\n", "\n```\n", "\r\n", " ", "- ", "1", "word", "🎉"),
    *("<", ">", "/", "=", '"', "'", "`" * 63, "x" * 490, " " * 490),
]
texts = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)


@settings(max_examples=600)
@given(texts, st.data())
def test_any_chunking_of_the_text_gives_the_same_tags(text, data):
    split_points = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    chunks = [
        text[start:end]
        for start, end in zip([0, *split_points], [*split_points, None], strict=True)
    ]
    assert parse(*chunks) == parse(text) == parse(*text)


@settings(max_examples=300)
@given(texts)
def test_every_opened_tag_ends_once_and_spans_do_not_overlap(text):
    tags = parse(text)
    opened = [tag.span.start for tag in tags if tag.status == "opened"]
    ended = [tag.span.start for tag in tags if tag.status in ("whole", "unclosed", "mentioned")]
    assert opened == ended
    spans = [tag.span for tag in tags if tag.status != "opened"]
    edges = [edge for span in spans for edge in (span.start, span.body_start, span.end)]
    assert edges == sorted(edges)


@given(texts)
def test_escaped_text_holds_no_tag(text):
    assert parse(escape_tags(text)) == []
