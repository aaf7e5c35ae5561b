"""Reading a file that usually holds credentials asks."""

import subprocess
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentui.engines import permissions
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git


def get_verdict(launch, command, **overrides):
    return permissions.judge_shell(replace(launch, **overrides), command, ())[0]


@pytest.mark.parametrize(
    "path",
    [
        *(".env", "api/.env.production", ".ENV", "prod.env", "deploy/id_ed25519", "tls/site.pem"),
        *(".netrc", ".npmrc", ".pypirc", ".aws/credentials", ".kube/config", "prod.tfvars"),
    ],
)
def test_reading_a_credential_file_asks(launch, path):
    assert get_verdict(launch, f"cat {path}") == "ask"
    assert permissions.judge_read(launch, [path]) == "ask"


@pytest.mark.parametrize(
    "path", [".env.example", ".env.local.sample", "example.env", "id_rsa.pub", "src/environment.py"]
)
def test_reading_a_template_needs_no_approval(launch, path):
    assert permissions.judge_read(launch, [path]) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("head -n1 .env", "cat notes.txt", "sed -n 1p ./src/../.env", "cd src && sort ../.env"),
        *("diff .env .env.example", "grep x .env", "head src/app.py -n .env", "grep -r API_KEY"),
        *("grep -rn API_KEY .", "grep -ri 'api.key' .", "grep -rv foo .", "grep -r 'foo\\|KEY' ."),
        *("rg -uu API_KEY", "rg --hidden --no-ignore .", "rg -g .env KEY", "rg -g '*' KEY"),
    ],
)
@pytest.mark.parametrize("permission", ["plan", "edit"])
def test_a_command_that_would_print_a_credential_file_asks(launch, command, permission):
    (launch.root / "notes.txt").symlink_to(".env")
    assert get_verdict(launch, command, permission=permission) == "ask"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({".gitignore": ""}, "rg --hidden hunter"),
        ({".gitignore": ""}, "rg -t sh hunter"),
        ({".gitignore": "!.env\n"}, "rg hunter"),
        ({".gitignore": "[[:punct:]]env\n"}, "rg --hidden hunter"),
        ({"src/server.key": "hunter2"}, "rg -g '#comment' hunter"),
        ({".ignore": "!.env\n"}, "rg hunter"),
        ({"src/server.key": "hunter2"}, "rg hunter"),
        ({"config/.env": "hunter3"}, "rg -g .env hunter3"),
        ({"node_modules/a/server.key": "hunter2"}, "rg hunter node_modules"),
        ({"node_modules/a/server.key": "hunter2"}, "rg hunter node_modules/a"),
    ],
)
def test_ripgrep_asks_when_it_does_not_skip_the_credential_file(launch, files, command):
    ProjectDirectory(launch.root, files)
    assert get_verdict(launch, command) == "ask"


@pytest.mark.parametrize(
    "command",
    ["git show HEAD:.env", "git show", "git log -p", "git diff", "git blame .env", "git log -Shun"],
)
def test_git_asks_before_printing_a_committed_credential_file(launch, command):
    run_git(launch.root, "add", "--force", ".env")
    run_git(launch.root, "commit", "--quiet", "--message=Add .env")
    ProjectDirectory(launch.root, {".env": "API_KEY=hunter3\n"})
    assert get_verdict(launch, command) == "ask"
    assert get_verdict(launch, "git log --stat && git diff -- src") == "allow"


@pytest.mark.parametrize(
    "command", ["cat .env", "cat -u .env", "grep -r KEY .", "git show --raw HEAD:.env"]
)
def test_only_an_exact_pattern_covers_a_credential_file(launch, command):
    wildcard_launch = replace(launch, allow=("cat *", "grep *", "git show *"))
    assert permissions.judge_shell(wildcard_launch, command, ()) == ("ask", command)
    assert permissions.judge_shell(wildcard_launch, command, [command])[0] == "allow"


def test_full_reads_credentials_without_approval(launch):
    assert get_verdict(launch, "cat .env", permission="full") == "allow"
    assert permissions.judge_read(replace(launch, permission="full"), [".env"]) == "allow"


def test_a_search_asks_if_the_scan_limit_is_exceeded(launch, monkeypatch):
    monkeypatch.setattr("agentui.engines.permissions.searches.MAX_SCANNED_ENTRIES", 20)
    ProjectDirectory(launch.root, {f"node_modules/{index}.js": "" for index in range(20)})
    assert get_verdict(launch, "grep -r foo .") == "ask"
    assert get_verdict(launch, "grep -r foo --exclude-dir=node_modules . && rg foo") == "allow"


REGEX_FRAGMENTS = [
    *(
        "KEY",
        "key",
        "hunter",
        "z",
        "z",
        "zz",
        "2",
        "=",
        ".",
        "*",
        "?",
        "+",
        "|",
        "(",
        ")",
        "^",
        "$",
    ),
    *("\\|", "\\(", "\\)", "\\?", "{0}", "\\{0\\}", "{0,2}", "[", "]", "[a-z]", "[^z]", "\\w"),
    *("\\b", "\\x4b", "(?i)", "(?#z)", "(z)", "\\", "\n"),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(REGEX_FRAGMENTS), min_size=1, max_size=5).map("".join))
def test_grep_finds_nothing_in_a_credential_file_if_the_search_is_allowed(launch, pattern):
    if permissions.judge_search(launch, [], pattern, ignore_case=False) == "allow":
        for dialect in ("-F", "-G", "-E", "-P"):
            argv = ["grep", dialect, "-e", pattern, ".env"]
            assert not subprocess.run(argv, cwd=launch.root, capture_output=True).stdout, dialect
