import pytest

from agentui.project.files.local_directory import ensure_local_directory
from agentui.protocol.errors import Conflict, Invalid
from agentui.system.files import create_files, write_atomic


def test_a_rewrite_keeps_the_symlink_and_the_mode(tmp_path):
    write_atomic(tmp_path / "real", b"old", 0o600)
    (tmp_path / "link").symlink_to("real")
    write_atomic(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_files_are_created_all_or_none(tmp_path):
    (tmp_path / "mine").write_text("kept")
    files = {tmp_path / "a/b/new": b"x", tmp_path / "mine": b"x"}
    with pytest.raises(Conflict), create_files(files):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_the_local_directory_is_ignored_by_git_and_confined_to_the_project(tmp_path):
    (root := tmp_path / "project").mkdir()
    assert ensure_local_directory(root, "results").is_dir()
    assert (root / ".agentui/local/.gitignore").read_text() == "*\n"
    (root / ".agentui/local/uploads").symlink_to(tmp_path)
    with pytest.raises(Invalid, match="outside"):
        ensure_local_directory(root, "uploads/x")
    assert not (tmp_path / "x").exists()
