from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from agentui.project.config import edits
from agentui.project.formats.yaml_edit import edit_yaml
from agentui.protocol.errors import Conflict, NotFound

STYLES = [
    "# team\nagents:\n  - id: A  # top\n\n  - id: B\n    parents: [A]\n\n# end\nname: Shop\n",
    "agents:\n- id: A\n- id: B\n  parents:\n  - A  # top\n  allow:\n  - ls\nname: 'Shop'",
    "Agents:\n    -   Id: A\n    -   role: |\n          Two\n          lines\n\n        Id: B\n",
    "agents:\n  -\n    id: A\n  - # -\n    id: B\n    parents: a\n    allow:\n    role: >\n     é",
    "---\nagents: [{id: A}, {id: B, parents: [A,], allow: []},]  # top\n...\n",
    "agents:\n  - {id: A}  # top\n  - { id: B, parents: A }\n",
    '{\n  "agents": [\n    {"id": "A"},\n    {"id": "B", "allow": ["ls"]}\n  ]\n}\n',
    "x: &x\n  allow: &l [ls]\nagents:\n  - id: A\n    allow: *l\n  - <<: *x\n    id: B\n",
]
files = st.builds(
    lambda bom, text, newline: bom + text.replace("\n", newline),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(STYLES),
    st.sampled_from(["\n", "\r\n"]),
)
texts = st.one_of(
    st.sampled_from(["NO", "null", "1.10", "a: b", "a #b", "*", "[x], y", "it's", "- a", "~"]),
    st.text(min_size=1, max_size=12).map(str.strip).filter(bool),
)
ids = st.sampled_from("ABC")
steps = st.one_of(
    st.tuples(st.just(edits.add_agent), st.fixed_dictionaries({"id": ids, "role": texts})),
    st.tuples(st.just(edits.add_allow_pattern), ids, texts),
    st.tuples(st.just(edits.remove_agent), ids),
    st.tuples(
        st.just(edits.update_agent),
        ids,
        st.fixed_dictionaries(
            {}, optional={"role": st.just("") | texts, "parents": st.lists(ids, unique=True)}
        ),
    ),
)


def apply_edit(text, edit, *arguments):
    return edit_yaml(Path("project.yaml"), text, lambda data: edit(data, *arguments))


def load_reference(text):
    """Parse `text` with ruamel's own loader, which shares no code with the tree under test."""

    def normalize(value):
        if isinstance(value, dict):
            return {key.lower(): normalize(item) for key, item in value.items()}
        return (
            [normalize(item) for item in value]
            if isinstance(value, list)
            else value and value.strip()
        )

    return normalize(YAML(typ="safe", pure=True).load(text))


@settings(max_examples=150)
@given(files, st.lists(steps, min_size=1, max_size=4))
def test_arbitrary_edits_of_any_style_give_the_expected_data(text, steps):
    original = text
    for edit, *arguments in steps:
        expected = load_reference(text)
        try:
            edit(expected, *arguments)
        except Conflict, NotFound:
            continue
        text = apply_edit(text, edit, *arguments)
        assert load_reference(text) == expected
    assert text.startswith("\ufeff") == original.startswith("\ufeff")
    assert text.count("\r\n") == (text.count("\n") if "\r" in original else 0)
    assert ("# end" in text, "# team" in text) == ("# end" in original, "# team" in original)


@given(files, texts)
def test_adding_an_agent_only_inserts_and_removing_it_restores_every_byte(text, role):
    after = apply_edit(text, edits.add_agent, {"id": "C", "role": role, "parents": ["A"]})
    offset = next((index for index, char in enumerate(text) if after[index] != char), len(text))
    assert after[:offset] + after[offset + len(after) - len(text) :] == text
    assert apply_edit(after, edits.remove_agent, "C") == text


def test_edits_follow_the_style_of_the_file():
    text = apply_edit(STYLES[1], edits.add_allow_pattern, "b", "pytest *")
    text = apply_edit(text, edits.add_agent, {"id": "NO", "parents": ["A"]})
    assert text == STYLES[1].replace("- ls\n", '- ls\n  - pytest *\n- id: "NO"\n  parents: [A]\n')


def test_a_value_shared_through_an_anchor_is_not_changed_for_others():
    text = "agents:\n  - {id: A, allow: &shared [ls]}\n  - {id: B, allow: *shared}\n"
    with pytest.raises(Conflict, match="by hand"):
        apply_edit(text, edits.add_allow_pattern, "A", "rm *")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "projects: [/b]\n"),
        ("# none", "# none\nprojects: [/b]\n"),
        ("projects:\r\n  # - ~/x\r\n", "projects:\r\n  - /b\r\n  # - ~/x\r\n"),
        ("projects: []  # mine\n", "projects: [/b]  # mine\n"),
        ("projects: ~/a\n", "projects: [~/a, /b]\n"),
        ("projects:\n- ~/a  # old\n", "projects:\n- ~/a  # old\n- /b\n"),
        ("workspace_root: /w", "workspace_root: /w\nprojects: [/b]"),
    ],
)
def test_add_project_handles_each_registry_style(before, after):
    assert apply_edit(before, edits.add_project, "/b") == after
