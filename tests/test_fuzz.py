"""For any input, a parser returns a value or raises `Refusal`."""

import re
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentui.cli.task_file import read_task_file
from agentui.core.schedules import recurrence
from agentui.engines.permissions import judge_shell
from agentui.project.config.loader import parse_project
from agentui.project.config.registry import read_registry
from agentui.protocol.errors import Refusal
from agentui.protocol.turns import LaunchConfig

PROJECT = """\
name: Shop
stall_timeout: 1h30m
max_run_cost: 2.5
imports: [.]
agents:
  - &boss {id: BOSS, tools: "Read, Bash(git add:*)", fallback: codex}
  - <<: *boss
    id: API
    parents: [boss]
    cwd: .
    allow: ["pytest *"]
    claude_model: opus
    parallel: 2
"""
REGISTRY = """\
projects: [~/shop, ../blog]
workspace_root: ~
allowed_hosts: box.lan
reserve: 20
engines: {mine: {acp: [mine, --acp]}}
notify: [json://localhost]
redis: redis://localhost
"""
TASK = "---\nagent: API\nlimits: {timeout: 20m, max_steps: 4}\n---\nAdd it.\n"
YAML_TOKENS = [
    *"\n\r\t\0\ufeff\u2028 :-[]{},&*!|>'\"%@`#~?\\/²",
    *(
        "\n  ",
        "---\n",
        "<<: ",
        "!!binary ",
        "1e999",
        ".nan",
        "null",
        "9" * 30,
        "~nobody",
        "x" * 300,
    ),
    '"\\0"',
    '"\\ud800"',
]


@st.composite
def mutated_text(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        any_span = st.integers(0, len(text)).map(lambda start: (start, start + 3))
        word_spans = [word.span() for word in re.finditer(r"[^\s,:\[\]{}]+", text)]
        start, end = draw(any_span | st.sampled_from(word_spans or [(0, 0)]))
        text = text[:start] + draw(st.sampled_from(YAML_TOKENS) | st.text(max_size=3)) + text[end:]
    return text


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def read_project(file):
    return parse_project(file.parent, file.read_bytes().decode(), ["claude", "codex"])


@pytest.mark.parametrize(
    ("read", "valid_text"),
    [(read_project, PROJECT), (read_registry, REGISTRY), (read_task_file, TASK)],
)
@given(data=st.data())
def test_a_mutated_file_is_parsed_or_rejected_with_its_name(directory, read, valid_text, data):
    file = directory / "project.yaml"
    file.write_text(valid_text)
    read(file)
    file.write_bytes(data.draw(mutated_text(valid_text)).encode())
    try:
        read(file)
    except Refusal as error:
        assert "project.yaml" in str(error)


@given(
    st.fixed_dictionaries({"cron": mutated_text("*/15 9-17 * * 1-5"), "timezone": st.just("UTC")})
    | st.fixed_dictionaries(
        {"cron": st.just("0 9 * * 1"), "timezone": mutated_text("Europe/Paris")}
    )
    | st.fixed_dictionaries({"every": mutated_text("1h 30m")}, optional={"max": mutated_text("8")})
)
def test_every_valid_timing_has_a_description(keys):
    with suppress(Refusal):
        assert recurrence.describe_timing(recurrence.parse_timing(keys))


SHELL_TOKENS = [
    *("ok", "other", " ", " ", " other", " ok", ";", "&", "&&", "|", "\n", "\r", "'", '"', "`"),
    *("\\", "$(", "(", ")", "{", "}", "<", ">", "#", "=", "$", "!", " 2>&1", "| head", "\t"),
]


@settings(max_examples=settings().max_examples * 3)
@given(st.lists(st.sampled_from(SHELL_TOKENS), max_size=7).map("".join))
def test_a_real_shell_runs_nothing_else_for_a_command_that_allow_covers(directory, suffix):
    launch = LaunchConfig(
        conversation="c", agent="A", root=directory, cwd=directory, allow=("ok *",)
    )
    if judge_shell(launch, f"ok {suffix}", ())[0] == "allow":
        (work_directory := directory / "work").mkdir(exist_ok=True)
        script = f"ok() {{ :; }}; other() {{ : > ran; }}\nok {suffix}"
        subprocess.run(["sh", "-c", script], cwd=work_directory, capture_output=True, input=b"")
        assert list(work_directory.iterdir()) == []
