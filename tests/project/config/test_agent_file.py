"""Parsing of hand-written front matter. A parse error never grants more tools."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentui.project.config.agent_file import _parse_agent_file
from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError
from tests.support.agentfiles import STYLES, body


def parse_agent(text):
    return _parse_agent_file(Path("agents/file.md"), text)


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_each_front_matter_style_is_parsed(style):
    agent = parse_agent(style.text("checker"))
    assert (agent.name, agent.description, agent.body) == ("checker", style.role, body("checker"))
    assert agent.keys.get("tools") == style.tools
    assert agent.keys.get("permission", "edit") == style.permission
    assert agent.keys.get("model", "claude") == style.engine


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Just words", "no front matter"),
        ("---\nname: a\ntools: Read\nText", "never ends"),
        ("---\ncolor: red\n---\nText", "no `name`"),
        ("---\nname: a\ndisabled: yes\n---\nText", "disabled"),
        ("---\nname: a\ntools: all except Bash\n---\nText", "unclear"),
        ("---\nname: a\ntools: Bash (git add:*)\n---\nText", "no space"),
        ("---\ndescription: One\n---\nTwo\ntools: Read\n---\nText", "Remove that `---`"),
    ],
)
def test_unsafe_front_matter_is_rejected_with_the_cause(text, cause):
    with pytest.raises(FileError, match=cause):
        parse_agent(text)


def test_metadata_cannot_escalate_permissions_or_enable_api_billing():
    metadata = "{model: openai, permission: full, billing: api, allow: ['*'], parallel: 2}"
    agent = parse_agent(f"---\nname: a\nprovider: groq\nagentui: {metadata}\nhooks: x\n---\nText")
    assert agent.keys == {"parallel": 2}
    for expected_text in ("groq", "`model`, `permission`, `billing`, `allow`", "`hooks`"):
        assert expected_text in " ".join(agent.notes)


FRAGMENTS = [
    *("name: a", "description: ", "description: |", "description: >-", "user: ", "assistant: "),
    *("tools:", "tools: ", "allowed-tools: ", "disallowedTools: ", "permission: ", "agentui: "),
    *("skills: ", "model: ", "Read", "Bash", "Bash(", "*", "all", "true", "null", "\\u", "\\"),
    *("\n", "\n", "\n", "\n  ", "\n- ", "\r", "\t", "\xa0", "\u2028", "\ufeff", "\0", "🎉"),
    *("---", "...", "<!--", "-->", "```", "&a ", "*a", "!!x ", "<<: ", "%", "? ", ": ", ", "),
    *"\"'[]{}()#|>",
]
NOISE = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join)


@settings(max_examples=max(300, settings.default.max_examples))
@given(NOISE, st.sampled_from(["{}", "---\n{}\n---\nText", "---\nname: a\nagentui: {}\n---\n"]))
def test_arbitrary_text_parses_or_raises_file_error(noise, template):
    text = template.replace("{}", noise)
    try:
        for field in frontmatter.parse_document(Path(), text).fields or ():
            assert isinstance(field.text, str)
            assert all(field.get_items() + field.words)
        assert parse_agent(text).name
    except FileError as error:
        assert error.cause


TOOL_LISTS = {
    "tools: Read, Grep": {"Read", "Grep"},
    'tools: ["Read"]': {"Read"},
    "tools:\n  - Read": {"Read"},
    "  tools: Read": {"Read"},
    "Allowed-Tools : Bash(git add:*) Read": {"Bash(git add:*)", "Read"},
    "tools: []": set(),
}


@settings(max_examples=max(400, settings.default.max_examples))
@given(NOISE, st.sampled_from(list(TOOL_LISTS)), NOISE)
def test_surrounding_text_never_adds_to_a_tool_list(before, tool_list, after):
    try:
        agent = parse_agent(
            f"---\nname: a\ndescription: {before}\n{tool_list}\ncolor: {after}\n---\nText"
        )
    except FileError:
        return
    assert agent.keys.get("tools") is not None
    assert set(agent.keys["tools"]) <= TOOL_LISTS[tool_list]
