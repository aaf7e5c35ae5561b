"""The parser against a real bash."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from agentui.engines.permissions.shell import parse_script

SAFE_FRAGMENTS = [" ", " ", "a", "-b", "1", "'c d'", '"e f"', " && record ", "; record ", "é"]
SYNTAX_FRAGMENTS = [
    *"'\"\\$`~=:^!#*?[]{},()<>&;\n\t%@+./\N{NO-BREAK SPACE}",
    *("HEAD", "~+", "''", '""', "\\ ", "\\\n", "\\\\", '"\\$"', '"\\a"', '"a$"', '"\\""', "$'a'"),
    *("\nrecord ", " 2>&1", "2>/dev/null", " >/dev/null", " | record ", "==", "=~", "{a,b}"),
]
FRAGMENTS = st.sampled_from(SAFE_FRAGMENTS) | st.sampled_from(SYNTAX_FRAGMENTS)
# One write for each command, since those of a pipeline run concurrently.
PRELUDE = r"""
record() { local line; printf -v line '%s\37' record "$@"; printf '%s\36' "${line//$'\n'/$'\35'}" >&9; }
exec 9>&1
"""  # noqa: E501


@given(st.lists(st.lists(FRAGMENTS, max_size=7).map("".join), min_size=10, max_size=10))
def test_the_parsed_argv_is_the_argv_that_bash_passes(tmp_path_factory, suffixes):
    directory = tmp_path_factory.getbasetemp() / "glob-targets"
    directory.mkdir(exist_ok=True)
    (directory / "a").touch()
    for suffix in suffixes:
        commands = parse_script(script := f"record {suffix}")
        if not commands or any(command.argv[0] != "record" for command in commands):
            continue
        process = subprocess.run(
            ["bash", "--norc", "-c", PRELUDE + script],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        records = process.stdout.replace("\35", "\n").split("\36")[:-1]
        actual = [tuple(record.split("\37")[:-1]) for record in records]
        assert process.stderr == ""
        assert sorted(actual) == sorted(command.argv for command in commands), script


def test_quotes_escapes_and_redirections_are_removed():
    commands = parse_script(r"""a 'b c'"d\"\e" f\ g 2>&1 | h HEAD~1""")
    assert [(command.operator, command.argv) for command in commands] == [
        (";", ("a", 'b cd"\\e', "f g")),
        ("|", ("h", "HEAD~1")),
    ]
