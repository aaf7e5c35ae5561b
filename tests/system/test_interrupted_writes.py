"""Each operation is killed before each of its file system calls in turn, and then retried."""

import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from pydantic_ai.messages import ModelRequest, UserPromptPart

from agentui.cli.main import main
from agentui.engines.api.history import History
from agentui.project.config import edits
from agentui.project.files.artifacts import write_artifacts
from agentui.project.files.local_directory import store_upload
from agentui.project.instructions.skills import list_skill_files
from agentui.project.scaffolding.files import AgentScaffold, build_project_files
from agentui.project.writer import change_project
from agentui.protocol.errors import Unwritable
from agentui.protocol.events import Artifact
from agentui.system.files import create_files, write_atomic
from tests.support.project_directory import ProjectDirectory

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# `open` is audited again when a descriptor is wrapped, which is between creation and the write.
AUDIT_EVENTS = {"open", "os.rename", "os.link", "os.rmdir", "os.chmod"}
PROJECT = {".agentui/project.yaml": "agents:\n  - id: BOSS\n"}
SKILL = "---\nname: notes\ndescription: Takes notes\n---\nWrite them down.\n"
SKILL_SOURCE = {"source/SKILL.md": SKILL, "source/more.md": "More"}


def run_command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def add_agent():
    root, scaffold = Path.cwd(), AgentScaffold(project="shop", id="API", directory="API")
    keys = {"id": "API", "system_prompt_file": scaffold.prompt_file}
    files = scaffold.list_missing_files(root, {})
    change_project(root, ["claude"], lambda data: edits.add_agent(data, keys), files)


def add_project():
    root = Path.cwd()
    with create_files(build_project_files(root, "shop", "claude")):
        pass


def save_artifacts():
    artifacts = [Artifact("a/one.txt", "one"), Artifact("b/two.txt", "two")]
    write_artifacts(Path.cwd(), artifacts, replace=False)


OPERATIONS = {
    "agent": (PROJECT, add_agent),
    "project": ({}, add_project),
    "init": ({}, lambda: run_command("init", "--engine", "claude")),
    "export": (PROJECT, lambda: run_command("export", "claude")),
    "pack": (PROJECT | SKILL_SOURCE, lambda: run_command("pack", "source", "--out", "package")),
    "skill": (PROJECT | SKILL_SOURCE, lambda: run_command("skill", "add", "source")),
    "artifacts": ({}, save_artifacts),
    "replace": ({"file": "old"}, lambda: write_atomic(Path("file"), b"new")),
}


def run_in_child(function):
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join()
    return process.exitcode


def run_until_signal(operation, call_index, signal_number):
    """Returns False if `operation` ends before file system call number `call_index`."""

    def run():
        calls = itertools.count()

        def audit(event, arguments):
            is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if event in AUDIT_EVENTS and not is_read and next(calls) == call_index:
                signal.raise_signal(signal_number)

        sys.addaudithook(audit)
        operation()
        calls = itertools.repeat(None)

    exit_code = run_in_child(run)
    assert exit_code in (0, -signal_number)
    return exit_code != 0


def read_files(root, *, staged=True):
    files = {str(path.relative_to(root)): path for path in root.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes() for name, path in files.items() if staged or "staging" not in name
    }


def reset_directory(root, files):
    shutil.rmtree(root, ignore_errors=True)
    ProjectDirectory(root, files)
    return chdir(root)


@pytest.mark.parametrize("name", OPERATIONS)
def test_after_sigkill_each_file_is_whole_and_a_retry_completes(tmp_path, name):
    (files, operation), root = OPERATIONS[name], tmp_path / "shop"
    with reset_directory(root, files):
        before = read_files(root)
        operation()
    expected = read_files(root)
    for call_index in itertools.count():
        with reset_directory(root, files):
            if not run_until_signal(operation, call_index, signal.SIGKILL):
                break
            actual = read_files(root, staged=False)
            for path, data in actual.items():
                assert data in (before.get(path), expected.get(path)), (call_index, path)
            if b"AGENT.md" in actual.get(".agentui/project.yaml", b""):
                assert actual == expected, call_index
            for skill in list_skill_files(root / ".agentui/skills"):
                assert str(skill.relative_to(root)) in expected
            if actual != expected:
                operation()
                assert read_files(root) == expected, call_index
    assert call_index > 0


def test_the_next_upload_removes_what_a_killed_one_left(tmp_path):
    def upload():
        return store_upload(tmp_path, "photo.png", b"pixels")

    uploads = upload().parents[1]
    for call_index in itertools.count():
        if not run_until_signal(upload, call_index, signal.SIGKILL):
            break
    assert {(Path(name).name, data) for name, data in read_files(uploads).items()} == {
        ("photo.png", b"pixels")
    }


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_backup_is_whole_or_absent(tmp_path, monkeypatch, signal_number):
    monkeypatch.setenv("AGENTUI_HOME", str(tmp_path))
    with closing(sqlite3.connect(tmp_path / "agentui.db")) as database, database:
        database.execute("CREATE TABLE numbers (value)")
        database.executemany("INSERT INTO numbers VALUES (?)", zip(range(5000)))
    file = tmp_path / "backups/copy.db"

    def back_up():
        run_command("backup", str(file))

    def back_up_with_default_handlers():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # ignored under nohup
        back_up()

    for call_index in itertools.count():
        shutil.rmtree(file.parent, ignore_errors=True)
        if not run_until_signal(back_up_with_default_handlers, call_index, signal_number):
            break
        completed = file.exists()
        if signal_number != signal.SIGKILL:
            assert set(read_files(file.parent)) <= {"copy.db"}
        if not completed:
            back_up()
            assert set(read_files(file.parent)) == {"copy.db"}
        with closing(sqlite3.connect(file)) as copy:
            assert copy.execute("SELECT count(*) FROM numbers").fetchone() == (5000,)
    assert call_index > 0


def test_a_message_truncated_by_a_full_disk_does_not_corrupt_the_history(tmp_path):
    history = History(tmp_path, None)

    def add_messages():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        with pytest.raises(Unwritable):
            history.append_message(ModelRequest([UserPromptPart("x" * 2000)]))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        history.append_message(ModelRequest([UserPromptPart("next")]))

    assert run_in_child(add_messages) == 0
    [message] = History(tmp_path, history.session).messages
    assert message.parts[0].content == "next"


def test_concurrent_writers_in_one_directory_do_not_remove_each_others_files(tmp_path):
    expected = {str(index): str(index).encode() for index in range(200)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: write_atomic(tmp_path / name, expected[name]), expected))
    assert read_files(tmp_path) == expected


def test_a_symlink_with_a_staging_name_is_neither_followed_nor_removed(tmp_path):
    ProjectDirectory(tmp_path, {"other/file": "kept"})
    (tmp_path / ".agentui-staging-0").symlink_to("other")
    write_atomic(tmp_path / "new", b"new")
    assert read_files(tmp_path) == {"other/file": b"kept", "new": b"new"}
