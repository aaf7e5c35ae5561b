import json
import os
import re

import pytest

from agentui.project.config.loader import load_instructions, parse_project, read_project_file
from agentui.project.config.registry import EngineEntry, RegistryFile, read_registry
from agentui.project.config.schema import AgentConfig, ProjectConfig
from agentui.project.formats.yaml_tree import FileError
from agentui.project.trust.hooks import HOOK_FILES
from agentui.system.resources import CHECKOUT

ENGINES = ["claude", "codex", "grok", "opencode", "demo"]
VALID_CONFIG = """\
agents:
  - id: BOSS
    model: claude
  - id: "NO"
    parents: [BOSS]
    permission: ask
"""


@pytest.fixture
def load_project(tmp_path):
    def load_project(content):
        (tmp_path / ".agentui").mkdir(exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / ".agentui/project.yaml").write_bytes(data)
        return load_instructions(parse_project(tmp_path, read_project_file(tmp_path), ENGINES))

    return load_project


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VALID_CONFIG,
        VALID_CONFIG.replace("\n", "\r\n"),
        VALID_CONFIG.replace("\n", "\r"),
        VALID_CONFIG.replace("[BOSS]", "BOSS"),
        VALID_CONFIG.replace("[BOSS]", "[boss]"),
        VALID_CONFIG.replace("[BOSS]", "\n      - Boss\n      - BOSS"),
        VALID_CONFIG.replace('"NO"', "NO"),
        VALID_CONFIG.replace("model: claude", "Model: Claude"),
        VALID_CONFIG.replace("model: claude", "role:\n    parents: ~"),
        VALID_CONFIG.replace("ask", "ASK  # careful"),
        VALID_CONFIG.replace("permission: ask", "<<: {permission: ask, parents: [NO]}"),
        f"---\n{VALID_CONFIG}---\n",
        '{"agents": [{"id": "BOSS"}, {"id": "NO", "parents": ["BOSS"], "permission": "ask"}]}',
    ],
)
def test_formatting_variants_load_the_same_project(load_project, text):
    assert load_project(text) == load_project(VALID_CONFIG)
    assert load_project(text).get_agent("no").parents == ("BOSS",)


@pytest.mark.parametrize(
    ("raw_value", "tools"),
    [
        ("Read, Grep", ("Read", "Grep")),
        ('["Read"]', ("Read",)),
        ("read, bash(ls:*)", ("Read", "Bash(ls:*)")),
        ("\n      - Read\n      - Grep", ("Read", "Grep")),
        ("Bash(git add:*) Read", ("Bash(git add:*)", "Read")),
        ("[Bash(git add:*), Read]", ("Bash(git add:*)", "Read")),
        ("[]", ()),
    ],
)
def test_each_tool_list_syntax_is_parsed(load_project, raw_value, tools):
    project = load_project(f"{VALID_CONFIG}    tools: {raw_value}\n")
    assert [agent.tools for agent in project.agents] == [None, tools]


@pytest.mark.parametrize(
    ("raw_value", "seconds"), [("90", 90), ("15m", 900), ("1h 30m", 5400), ("2 Minutes", 120)]
)
def test_durations_are_parsed_to_seconds(load_project, raw_value, seconds):
    assert load_project(f"stall_timeout: {raw_value}\n{VALID_CONFIG}").stall_timeout == seconds


@pytest.mark.parametrize(
    ("extra_lines", "cause"),
    [
        ("    model: sonnet", "`claude_model: sonnet`"),
        ("    permision: plan", "Did you mean `permission`?"),
        ("    claud_model: opus", "Did you mean `claude_model`?"),
        ("    claudemodel: opus", "Did you mean `claude_model`?"),
        ("    allowed-tools: Read", "Did you mean `tools`?"),
        ("    engine: codex", "set with `model`"),
        ("    Permission: full", "on line 6 too"),
        ("    billing: free", "'subscription' or 'api', not 'free'"),
        ("    tools:", "`tools: []`"),
        ("    role: Checks builds: fast", "quote text"),
        ("    role: 'unclosed\n\n", "quoted"),
        ("    allow: [*.py]", "Quote text"),
        ("    claude_model: --help", "model's name"),
        ("    cwd: missing", "must be a directory"),
        ("    system_prompt_file: missing.md", "must be a file"),
        ("    fallback: nope", "names an engine"),
        ("\trole: x", "tab"),
        ("    role:\xa0x\n    effort: low", "no-break space"),
        ("  - id: boss", "BOSS on line 2"),
        ("  - id: a/b", "letters, digits"),
        ("  - role: nameless", "`id` is missing"),
        ("  - API", "`- id: NAME`"),
        ("  - {id: X, parents: [Y]}", "No agent has the id 'Y'"),
        ("  - {id: X, parents: x}", "its own parent"),
        ("tools: []", "Indent it"),
        ("max_workers: 0", "greater than or equal to 1"),
        ("max_tasks: many", "whole number"),
        ("stall_timeout: 500ms", "duration"),
        ("name: \x00", "U+0000"),
    ],
)
def test_an_error_gives_file_line_and_cause(load_project, tmp_path, extra_lines, cause):
    with pytest.raises(FileError) as raised:
        load_project(f"{VALID_CONFIG}{extra_lines}\n")
    assert str(raised.value).startswith(f"{tmp_path}/.agentui/project.yaml, line 7: ")
    assert cause in raised.value.cause


@pytest.mark.parametrize(
    "key",
    [
        "description",
        "x-note",
        "openai_model",
        "groq_model",
        "ollama_model",
        "anthropic_model",
        "gemini_model",
    ],
)
def test_an_unknown_key_is_a_warning(load_project, key):
    project = load_project(f"{VALID_CONFIG}    {key}: x\nhomepage: x\nlicence: x\n")
    assert len(project.warnings) == 3
    assert f"line 7: `{key}` is unknown" in project.warnings[-1]


def test_scalars_are_not_coerced(load_project):
    agent = load_project(json.dumps({"agents": [{"id": "007", "role": "Việt 🎉"}]})).agents[0]
    assert (agent.id, agent.role) == ("007", "Việt 🎉")
    agent = load_project(f"{VALID_CONFIG}    codex_model: 4.10\n    allow: pytest -q *\n").agents[1]
    assert (agent.models, agent.allow) == ({"codex": "4.10"}, ("pytest -q *",))


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(12)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(ALIAS_BOMB, "aliases", id="aliases"),
        pytest.param("a: &a [*a]", "No &a", id="cycle"),
        pytest.param("a: " + "[\n" * 50_000, "nested", id="deep"),
        pytest.param("#" * 600_000, "512 KB", id="large"),
        pytest.param(VALID_CONFIG.encode("utf-16"), "UTF-8", id="utf-16"),
        pytest.param("a: |\n \n    b\n", "not valid YAML", id="block"),
        pytest.param("", "List an agent", id="empty"),
        pytest.param("- id: BOSS", "key: value", id="list"),
        pytest.param(f"{VALID_CONFIG}---\n{VALID_CONFIG}", "second document", id="two"),
    ],
)
def test_an_invalid_file_is_rejected(load_project, content, cause):
    with pytest.raises(FileError, match=cause):
        load_project(content)


def test_a_long_prompt_is_not_truncated_and_a_fifo_is_rejected(load_project, tmp_path):
    (tmp_path / "A.md").write_bytes("\ufeff".encode() + "Việt\r\n".encode() * 50_000)
    assert (
        load_project(f"{VALID_CONFIG}    system_prompt_file: A.md").agents[1].instructions
        == "Việt\n" * 50_000
    )
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FileError, match="must be a file"):
        load_project(f"{VALID_CONFIG}    system_prompt_file: pipe")


def test_the_registry_resolves_its_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    file = tmp_path / "registry.yaml"
    assert read_registry(file).projects == ()
    file.write_text(
        "\ufeffProjects: [~/a, b/, ./b]\r\nworkspace_root: '~'\r\nallowed_hosts: Box.lan\r\n"
        "engines: {my-cli: {acp: my --acp}}\r\nreserve: 20\r\nnotify: []\r\nredis: null\r\n"
    )
    registry = read_registry(file)
    assert registry.projects == (tmp_path / "me/a", tmp_path / "b")
    assert (registry.workspace_root, registry.allowed_hosts) == (tmp_path / "me", ("box.lan",))
    assert registry.engines["my-cli"].acp == ("my", "--acp")
    assert registry.warnings == ()
    file.write_text("engines:\n  mine: {}\n")
    with pytest.raises(FileError, match="line 2: `mine` needs either"):
        read_registry(file)


def test_every_key_and_hook_file_is_documented():
    documented = set(re.findall(r"`([^`\n]+)`", (CHECKOUT / "docs/projects.md").read_text()))
    sections = (ProjectConfig, AgentConfig, RegistryFile, EngineEntry)
    names = {key for section in sections for key in section.model_fields}
    assert names.union(HOOK_FILES, *HOOK_FILES.values()) - documented == set()
