"""The workspace tree and the viewer."""

import re

import pytest
from playwright.sync_api import Error, expect

from tests.page.actions import assert_accessible, assert_fits_phone, click_button
from tests.page.screen import find_window

TEAM = "agents: [{id: BOSS, model: demo}]"
SCRIPT = "<script>localStorage.ran = 1</script>"
FILES = {
    ".agentui/project.yaml": TEAM,
    "docs/guide.md": f"# The guide\n\nSee [the code](../shop.py).\n\n{SCRIPT}\n",
    "shop.py": "def total(items):\n    return sum(items)  # in cents\n",
    "page.html": SCRIPT,
    "logo.svg": f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60">{SCRIPT}</svg>',
    "data.bin": "\0\1\2",
    "empty.txt": "",
}


@pytest.fixture
def server(serve):
    return serve(shop=FILES, blog=TEAM)


def find_row(page, name):
    return page.get_by_role("treeitem", name=re.compile(rf"^{re.escape(name)}( |$)"))


def open_viewer(page, name):
    find_row(page, name).click()
    return find_window(page, name)


def test_the_tree_is_lazy_works_by_keyboard_and_stays_small_in_a_large_directory(server, tabs):
    (server.root / "many").mkdir()
    for number in range(3000):
        (server.root / f"many/{number:04}.txt").touch()
    tabs.context.grant_permissions(["clipboard-read", "clipboard-write"])
    requests = []
    tabs.context.on("request", lambda request: requests.append(request.url))
    page = tabs.open(server.link)
    expect(find_row(page, "shop.py")).to_be_visible()
    expect(page.locator(".tree .icon-diamond")).to_have_count(2)
    assert not [url for url in requests if "many" in url]

    page.keyboard.press("Alt+Shift+E")
    page.keyboard.type("ma")
    page.keyboard.press("ArrowRight")
    expect(find_row(page, "0000.txt")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Control+Alt+c")
    expect(page.locator(".toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == str(server.root / "many/0000.txt")
    page.keyboard.press("End")
    expect(find_row(page, "2999.txt")).to_be_in_viewport()
    assert page.get_by_role("treeitem").count() < 120
    assert_accessible(page)


def test_six_tabs_watch_the_disk_and_continue_when_the_first_closes(server, tabs):
    first, *others = [
        tabs.open(server.link) for _ in range(6)
    ]  # one stream per tab would exhaust the connections
    last = others[-1]
    find_row(last, "docs").click()
    viewer = open_viewer(last, "guide.md")
    expect(viewer.get_by_role("heading", name="The guide")).to_be_visible()
    (server.root / "new.txt").touch()
    for page in (first, *others):
        expect(find_row(page, "new.txt")).to_be_visible()

    first.close()
    (server.root / "docs/guide.md").write_text("# Rewritten")
    (server.root / "new.txt").unlink()
    expect(viewer.get_by_role("heading", name="Rewritten")).to_be_visible()
    expect(find_row(last, "new.txt")).to_have_count(0)


def test_the_tree_catches_up_after_a_restart_and_after_being_hidden(page, server, tabs):
    tabs.allow_errors("net::ERR")
    expect(find_row(page, "shop.py")).to_be_visible()
    server.kill()
    (server.root / "meanwhile.txt").touch()
    server.start()
    expect(find_row(page, "meanwhile.txt")).to_be_visible()
    click_button(page, "Sidebar")
    (server.root / "unseen.txt").touch()
    page.keyboard.press("Alt+Shift+E")
    expect(find_row(page, "unseen.txt")).to_be_visible()
    (server.root / "live.txt").touch()
    expect(find_row(page, "live.txt")).to_be_visible()


def test_each_kind_of_file_is_shown_and_none_runs(page, server, tabs):
    tabs.allow_errors("416", "404")
    (server.root / "paper.pdf").write_bytes(b"%PDF-1.4\n%%EOF\n")
    find_row(page, "docs").click()
    guide = open_viewer(page, "guide.md")
    guide.get_by_role("link", name="the code").click()
    code = find_window(page, "shop.py")
    expect(code.locator(".gutter")).to_have_text("1\n2")
    expect(code.locator(".hljs-keyword").first).to_have_text("def")
    expect(open_viewer(page, "page.html").locator("code")).to_have_text(SCRIPT)
    image = open_viewer(page, "logo.svg").get_by_role("img", name="logo.svg")
    expect(image).to_have_js_property("naturalWidth", 90)
    assert_accessible(page)
    with pytest.raises(Error, match="ERR_FILE_NOT_FOUND"):
        tabs.open(image.get_attribute("src"))
    page.bring_to_front()
    assert page.evaluate("localStorage.ran") is None

    guide.get_by_role("radio", name="Source").check()
    expect(guide.locator("code")).to_contain_text("# The guide")
    expect(open_viewer(page, "empty.txt")).to_contain_text("This file is empty")
    with page.expect_download() as saved:
        click_button(open_viewer(page, "data.bin"), "Download it")
    assert saved.value.path().read_bytes() == b"\0\1\2"
    (server.root / "shop.py").unlink()
    expect(code).to_contain_text("There is no readable file")
    assert_fits_phone(page, find_window(page, "data.bin"))
    page.keyboard.press("Alt+Shift+E")
    expect(open_viewer(page, "paper.pdf").locator("iframe")).to_have_attribute(
        "src", re.compile("^blob:")
    )


def test_a_huge_file_is_read_in_contiguous_chunks(page, server):
    lines = [f"Zeile {number} {'€' * 30}" for number in range(1, 200_001)]
    (server.root / "huge.log").write_bytes("\r\n".join(lines).encode())
    ranges = []
    page.on(
        "request",
        lambda request: "/raw?" in request.url and ranges.append(request.headers.get("range")),
    )
    viewer = open_viewer(page, "huge.log")
    expect(viewer).to_contain_text("262 KB of 21 MB")
    page.keyboard.press("End")
    expect(viewer.locator("code").nth(1)).to_be_attached()
    shown = "".join(viewer.locator("code").all_text_contents()[:2]).splitlines()
    assert shown == lines[: len(shown)]
    assert viewer.locator(".gutter").nth(1).text_content().split()[-1] == str(len(shown))

    viewer.get_by_role("radio", name="End").check()
    expect(viewer.locator(".last-lines")).to_contain_text("Zeile 200000")
    with (server.root / "huge.log").open("a") as log:
        log.write("\r\nOne more")
    expect(viewer.locator(".last-lines")).to_contain_text("One more")
    first, *_, last = viewer.locator("code").text_content().splitlines()
    assert first in lines and last == "One more"
    body = viewer.get_by_role("group", name="Contents")
    assert body.evaluate("body => body.scrollHeight - body.scrollTop - body.clientHeight") < 2
    assert all(ranges) and len(ranges) < 20
