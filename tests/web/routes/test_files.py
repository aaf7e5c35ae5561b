import json
import os
from pathlib import Path

import pytest

from tests.support.server import Server

SCRIPT = "<script>alert(1)</script>"
FILES = {
    ".agentui/project.yaml": "agents: [{id: BOSS}]",
    ".gitignore": "secret.txt",
    "secret.txt": "0123456789",
    "src/page.html": SCRIPT,
    "src/logo.svg": f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>',
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Its workspace contains the state directory, and links to that and to the outside."""
    directory = tmp_path_factory.mktemp("outer") / "workspace"
    server = Server(directory, {"HOME": str(directory)}, {"shop": FILES})
    server.registry.write_text("projects: [projects/shop]\nworkspace_root: .\n")
    (directory.parent / "outside.txt").write_text("private")
    (server.root / "out").symlink_to(directory.parent)
    (server.root / "out.txt").symlink_to(directory.parent / "outside.txt")
    (server.root / "token").symlink_to(server.home / "token")
    (server.root / "loop").symlink_to("loop")
    with server:
        (server.root / "src/hard").hardlink_to(server.home / "token")
        os.mkfifo(server.root / "src/pipe")
        yield server
    assert "Traceback" not in server.log


def get_raw_file(shop, path, **headers):
    return shop.api.get("/api/files/raw", params={"path": f"{shop.root}/{path}"}, headers=headers)


def test_the_tree_lists_one_directory_and_marks_projects(shop):
    def get_tree(path):
        return shop.api.get("/api/files/tree", params={"path": str(path)}).json()

    def list_names(path):
        return [item["name"] for item in get_tree(path)]

    assert [item["path"] for item in shop.get("/api/files/tree")] == [str(shop.directory)]
    [project] = get_tree(shop.root.parent)
    assert (project["project"], project["folder"]) == ("shop", True)
    assert list_names(shop.root) == [".agentui", "src", ".gitignore", "secret.txt"]
    assert "state" not in list_names(shop.directory)
    for path in (shop.home, shop.root / "out", shop.directory.parent, "projects"):
        assert shop.api.get("/api/files/tree", params={"path": str(path)}).status_code == 404
        assert shop.api.get("/api/files/changes", params={"path": str(path)}).status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        "../../../outside.txt",
        "out.txt",
        "out/outside.txt",
        "token",
        "src/hard",
        "../../state/token",
        "../../state/agentui.db",
        "src/pipe",
        "src",
        "loop",
        "missing",
    ],
)
def test_only_the_workspaces_own_files_are_read(shop, path):
    assert get_raw_file(shop, path).status_code == 404


def test_a_file_is_served_in_ranges_and_never_as_a_page(shop):
    part = get_raw_file(shop, "secret.txt", range="bytes=2-4")
    assert (part.status_code, part.text) == (206, "234")
    for path, kind in (("src/page.html", "text/plain"), ("src/logo.svg", "image/svg+xml")):
        response = get_raw_file(shop, path)
        assert (response.text, response.headers["content-type"].split(";")[0]) == (
            FILES[path],
            kind,
        )
        assert response.headers["content-security-policy"].startswith("sandbox;")
        assert response.headers["content-disposition"].startswith("attachment")


def test_changes_name_the_directories_that_changed(shop):
    quiet, busy = shop.root / "src", shop.directory / "busy"
    busy.mkdir()
    with shop.api.stream("GET", "/api/files/changes", params={"path": [quiet, busy]}) as response:
        lines = filter(None, response.iter_lines())
        assert next(lines) == ": watching"
        for change in (busy.rmdir, busy.mkdir, (busy / "new").touch):
            change()
            assert json.loads(next(lines).removeprefix("data:")) == {"folders": [str(busy)]}


def test_search_finds_neither_ignored_nor_outside_files(shop):
    assert shop.get("/api/projects/shop/files", q="PAGE")[0] == "src/page.html"
    assert shop.get("/api/projects/shop/files", q=".txt") == []


def test_an_upload_stays_in_the_project_and_replaces_nothing(shop):
    def upload_file(name, content):
        return shop.api.post("/api/projects/shop/uploads", params={"name": name}, content=content)

    first, second = (
        upload_file("../../Việt 1.png", content).json() for content in (b"one", b"two")
    )
    assert (first["name"], first["media_type"]) == ("Việt 1.png", "image/png")
    assert [Path(upload_item["path"]).read_bytes() for upload_item in (first, second)] == [
        b"one",
        b"two",
    ]
    for name in ("..", "", "語" * 300 + ".txt", "a\0\nb"):
        assert (
            Path(upload_file(name, b"x").json()["path"]).parents[2] == shop.root / ".agentui/local"
        )
    assert upload_file("big", bytes(20 * 2**20 + 1)).status_code == 413
