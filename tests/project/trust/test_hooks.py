"""Which project files need the user's approval, and which context files an agent receives."""

import json

import pytest

from agentui.project.instructions import context_files
from agentui.project.snapshot import load_requested_project
from agentui.project.trust.executable_definitions import starts_programs
from agentui.project.trust.grants import Grants, list_escalations

DEFINITION_WITH_HOOKS = "---\nname: a\nhooks:\n  Stop: []\n---\nWork."
PLAIN_DEFINITION = (
    "---\nname: a\ndescription: Knows React hooks: all of them\n---\nhooks: are a topic"
)


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "above/shop").mkdir(parents=True)
    return root


def write_file(root, name, text="{}"):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def load_project(root):
    return load_requested_project(root, "agents: [{id: BOSS}]", ["claude"])


@pytest.mark.parametrize(
    "front_matter",
    [
        "hooks:",
        "  'hooks' : {}",
        "mcpServers: [x]",
        "mcp_servers:",
        "- kind: remote\n  agent_card_url: x",
        '"hoo\\x6bs": {}',
        "{name: a, hooks: {}}",
        "? hooks\n: {}",
        "!!str hooks: {}",
        "name: &key hooks\n*key : {}",
        "description: not: strict\nhooks:",
    ],
)
def test_hooks_are_detected_in_each_yaml_syntax(front_matter):
    for line_end in ("\n", "\r\n"):
        assert starts_programs(f"---\n{front_matter}\n---\nWork.".replace("\n", line_end))


def test_a_plain_definition_starts_no_program():
    front_matter = (
        'description: |\n  * R&D, Q & A\n  "Quoted"\nuser: "Hi"\n<example>\nallowed-tools: Bash'
    )
    assert not any(
        map(
            starts_programs, (PLAIN_DEFINITION, f"---\n{front_matter}\n---\n", "hooks: no head", "")
        )
    )
    assert not starts_programs('---\n"' + "\\" * 1_000_000)  # in linear time


@pytest.mark.parametrize(
    "file",
    [
        ".claude/agents/team/a.md",
        ".claude/commands/a.md",
        ".claude/skills/a/SKILL.md",
        ".gemini/agents/a.md",
        ".grok/agents/a.md",
    ],
)
def test_a_definition_needs_approval_only_if_it_can_start_a_program(root, file, monkeypatch):
    monkeypatch.setattr("agentui.project.trust.hooks._CHECK_CACHE_TTL", -1)
    empty = load_project(root).hooks
    write_file(root, file, PLAIN_DEFINITION)
    plain = load_project(root).hooks
    assert not plain.digests and empty.is_unchanged() and root / file in plain.paths
    write_file(root, file, "\ufeff" + DEFINITION_WITH_HOOKS)
    assert not (empty.is_unchanged() or plain.is_unchanged())
    assert list(load_project(root).hooks.digests) == [file]


def test_every_file_of_a_plugin_skill_needs_approval(root):
    files = [f".claude/skills/a/{name}" for name in (".claude-plugin/plugin.json", "run.sh")]
    for file in (*files, ".claude/skills/b/run.sh"):
        write_file(root, file)
    assert list(load_project(root).hooks.digests) == files


def test_opencode_packages_need_approval_except_its_own_library(root):
    def compute_digests(packages):
        write_file(root, ".opencode/package.json", json.dumps({"dependencies": packages}))
        return load_project(root).hooks.digests

    opencode_package = {"@opencode-ai/plugin": "1.19.5"}
    assert not compute_digests(opencode_package)
    assert (
        compute_digests({"left-pad": "1"})
        == compute_digests({"left-pad": "1"} | opencode_package)
        != {}
    )
    assert compute_digests({"@opencode-ai/plugin": "file:../mine"})


def test_ancestor_settings_need_approval_where_a_cli_reads_them(root):
    write_file(root.parent, ".mcp.json")
    write_file(root.parent, ".opencode/plugin/a.js")
    assert list(load_project(root).hooks.digests) == ["../.mcp.json", "../.opencode/plugin/a.js"]
    (root / ".git").mkdir()
    assert list(load_project(root).hooks.digests) == ["../.mcp.json"]


def test_an_external_context_symlink_needs_approval_and_is_not_read(root):
    write_file(root, "CLAUDE.md", "Ours.")
    (root / "GEMINI.md").symlink_to("CLAUDE.md")
    write_file(root.parent, "private.txt", "Private.")
    (root / "AGENTS.md").symlink_to("../private.txt")
    [change] = list_escalations(root, Grants(), Grants(hooks=load_project(root).hooks.digests))
    assert change.startswith(f'"AGENTS.md" links to "{root.parent}/private.txt"')
    assert context_files.read_unloaded_files(root, root, []) == {root / "CLAUDE.md": "Ours."}


def test_one_context_file_is_read_per_directory_unless_the_cli_loads_one(root):
    for name in ("AGENTS.md", "CLAUDE.md", "a/CLAUDE.md", "other/AGENTS.md"):
        write_file(root, name, name)
    write_file(root, "a/AGENTS.md", " \n")
    assert list(context_files.read_unloaded_files(root, root / "a", []).values()) == [
        "AGENTS.md",
        "a/CLAUDE.md",
    ]
    assert list(
        context_files.read_unloaded_files(root, root / "a", [root / "CLAUDE.md"]).values()
    ) == ["a/CLAUDE.md"]
