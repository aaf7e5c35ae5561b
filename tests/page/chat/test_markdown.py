"""The Markdown renderer and the tag splitter, run in the browser on their own."""

import json
import random
from dataclasses import asdict

import pytest

from agentui.protocol.tags import TagParser

BLOCKS = [
    "# Title",
    "Setext\n---",
    "Some **bold**, `code` and Vec<T>\nover two lines 🎉",
    "- one\n- two\n  - nested",
    "1. first\n\n2. loose\n   ```js\n   let a;\n   ```",
    "- [x] done",
    "> quoted\nlazily",
    "```\nplain\n\n# not a title\n```",
    "    indented",
    "| a | b |\n|---|--:|\n| 1 | 2 |",
    "***",
    "<div>html</div>",
    "[a link](https://example.com)\r\nafter CRLF",
]
RENDER_SCRIPT = """async (pieces) => {
    const { MarkdownView } = await import("/static/chat/markdown/markdown.js");
    const view = new MarkdownView({ breaks: true });
    for (const piece of pieces) {
      view.append(piece);
      view.render(Infinity);
    }
    return view.element;
}"""
HTML = f"""async (pieces) => {{
    const element = await ({RENDER_SCRIPT})(pieces);
    for (const code of element.querySelectorAll("code")) code.textContent += ""; // no colours
    return [...element.children].map((section) => section.innerHTML).join("");
}}"""


@pytest.fixture
def page(blank):
    return blank


def split_randomly(text, rng, max_length):
    chunks = []
    while text:
        size = rng.randint(1, max_length)
        chunks.append(text[:size])
        text = text[size:]
    return chunks


def test_markdown_is_the_same_however_it_is_chunked(page):
    rng = random.Random(1)
    for _ in range(40):
        text = "".join(b + rng.choice(["\n\n", "\n"]) for b in rng.choices(BLOCKS, k=6))
        assert page.evaluate(HTML, split_randomly(text, rng, 12)) == page.evaluate(HTML, [text]), (
            text
        )


def test_markup_stays_text_and_links_cannot_run_or_load_anything(page):
    text = (
        '<img src=x onerror="alert(1)"> <form><input></form> <style>*{}</style>\n\n'
        "<script>alert(1)</script>\n\n"
        "[run](javascript:alert(1)) [data](data:text/html,x) [bare](//example.com) "
        "![picture](https://example.com/a.png) [file](<src/my app.py:12>)"
    )
    rendered = page.evaluate_handle(RENDER_SCRIPT, [text])
    tags = rendered.evaluate(
        "root => [...root.querySelectorAll('*')].map((node) => node.localName)"
    )
    assert set(tags) <= {"div", "p", "a", "br"}
    assert '<img src=x onerror="alert(1)">' in rendered.text_content()
    assert rendered.eval_on_selector_all(
        "a", "links => links.map((a) => [a.text, a.dataset.path ?? a.href, a.rel])"
    ) == [
        ["picture", "https://example.com/a.png", "noopener noreferrer"],
        ["file", "src/my app.py", ""],
    ]
    assert "deep" in page.evaluate(HTML, [">" * 7000 + " deep"])


def test_one_huge_block_is_rendered_in_chunks_and_loses_nothing(page, tabs):
    tabs.context.grant_permissions(["clipboard-read", "clipboard-write"])
    rng = random.Random(2)
    words = [f"word{number}🎉" for number in range(3000)]

    def render(text):
        rendered = page.evaluate_handle(RENDER_SCRIPT, split_randomly(text, rng, 3000))
        assert len(rendered.query_selector_all(".continued")) >= 2
        return rendered

    def get_texts(rendered, selector):
        return rendered.eval_on_selector_all(selector, "all => all.map((node) => node.textContent)")

    assert " ".join(get_texts(render(" ".join(words)), "p")).split() == words
    assert (
        get_texts(render("| a |\n|---|\n" + "".join(f"| {word} |\n" for word in words)), "td")
        == words
    )
    numbered = render("".join(f"1. {word}\n" for word in words))
    assert get_texts(numbered, "li") == words
    ends = numbered.eval_on_selector_all("ol", "all => all.map((l) => l.start + l.children.length)")
    assert ends[-1] == len(words) + 1
    for code in ("\n".join(words), "".join(words)):
        rendered = render(f"```\n{code}\n```\n\nAfter")
        assert get_texts(rendered, "p") == ["After"]
        rendered.evaluate("root => root.querySelector('.copy').click()")
        assert page.evaluate("navigator.clipboard.readText()") == code


def test_a_reply_ends_the_same_whenever_its_spans_arrive(page):
    rng = random.Random(3)
    parts = ["🎉 text ", "`", "\n", "a < b", "<blocked>why 🎉</blocked>", "<blo", "\n<blocked>open"]
    cases = []
    for _ in range(150):
        text = "".join(rng.choices(parts, k=7))
        parser, spans, steps = TagParser(), {}, []
        for chunk in [*split_randomly(text, rng, 5), None]:
            for tag in parser.finish() if chunk is None else parser.feed(chunk):
                spans[tag.span.start] = asdict(tag.span)
            steps.append([chunk or "", [spans[start] for start in sorted(spans)]])
        cases.append(steps)
    outcomes = page.evaluate(
        """async (cases) => {
        const { TagSplitter } = await import("/static/chat/tags.js");
        function run(steps) {
          let cutter = new TagSplitter(), text = "", shown = [];
          for (const [index, [piece, spans]] of steps.entries()) {
            const whole = index === steps.length - 1;
            text += piece;
            cutter.append(piece);
            let pieces = cutter.takeSegments(spans, whole);
            if (!pieces) {
              [cutter, shown] = [new TagSplitter(), []];
              cutter.append(text);
              pieces = cutter.takeSegments(spans, whole);
            }
            shown.push(...pieces);
          }
          const joined = (inTag) => shown.filter((p) => !!p.span === inTag).map((p) => p.text);
          return [joined(false).join(""), joined(true).join("")];
        }
        return JSON.parse(cases).map(run);
    }""",
        json.dumps(cases),
    )
    for steps, outcome in zip(cases, outcomes, strict=True):
        text, spans = "".join(chunk for chunk, _ in steps), steps[-1][1]
        starts = [0, *(span["end"] or len(text) for span in spans)]
        ends = [*(span["start"] for span in spans), len(text)]
        prose = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
        bodies = "".join(text[span["body_start"] : span["body_end"]] for span in spans)
        assert outcome == [prose, bodies], text
