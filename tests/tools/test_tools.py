import asyncio
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentui.protocol.errors import Refusal
from agentui.tools import fetch, network, registry
from agentui.tools.context import ToolContext
from agentui.tools.redaction import REDACTED
from tests.engines.steps import PIXEL_PNG
from tests.support.tools import require_program

PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 27>>stream
BT /F 9 Tf (a heron) Tj ET
endstream endobj
trailer<</Root 1 0 R>>
startxref
0
%%EOF"""


@pytest.fixture
def context(tmp_path):
    (root := tmp_path / "project").mkdir()
    (tmp_path / "private.txt").write_text("needle")
    (root / "link").symlink_to(tmp_path)
    return ToolContext(root=root, cwd=root, environ={"PATH": os.environ["PATH"]})


async def call_tool(context, name, **values):
    tool = next(tool for tool in registry.list_built_in_tools(context) if tool.name == name)
    return await tool.run(context, tool.check(values))


async def test_no_file_tool_leaves_the_project(context):
    for path in ("../private.txt", "link/private.txt", str(context.root.parent / "private.txt")):
        for name, values in {
            "Read": {"file_path": path},
            "Write": {"file_path": path, "content": ""},
            "Edit": {"file_path": path, "old_string": "needle", "new_string": ""},
            "LS": {"path": path},
            "Grep": {"path": path, "pattern": "."},
            "Glob": {"path": path, "pattern": "*"},
        }.items():
            with pytest.raises(Refusal, match="outside the project"):
                await call_tool(context, name, **values)


async def test_an_edit_needs_one_match_and_keeps_all_other_bytes(context):
    (file := context.root / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9 aaa\r\n")
    for old, new, expected_error in (
        ("aa", "b", "more than once"),
        ("x", "y", "not in"),
        ("two", REDACTED, "secret"),
    ):
        with pytest.raises(Refusal, match=expected_error):
            await call_tool(context, "Edit", file_path="a.txt", old_string=old, new_string=new)
    await call_tool(context, "Edit", file_path="a.txt", old_string="one\ntwo", new_string="1\n2")
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9 aaa\r\n"


async def test_write_replaces_only_content_that_the_model_has_read(context):
    (file := context.root / "a.txt").write_text("the person's")
    with pytest.raises(Refusal, match="Read it before"):
        await call_tool(context, "Write", file_path="a.txt", content="one")
    await call_tool(context, "Read", file_path="a.txt")
    await call_tool(context, "Edit", file_path="a.txt", old_string="person", new_string="agent")
    await call_tool(context, "Write", file_path="a.txt", content="one")
    file.write_text("one, and the person's")
    await call_tool(context, "Edit", file_path="a.txt", old_string="one", new_string="two")
    with pytest.raises(Refusal, match="changed since"):
        await call_tool(context, "Write", file_path="a.txt", content="three")
    assert file.read_text() == "two, and the person's"


async def test_read_supports_paged_text_images_and_pdfs(context):
    for name, data in {"a.txt": b"a\nb\nc\n", "a.png": PIXEL_PNG, "a.pdf": PDF}.items():
        (context.root / name).write_bytes(data)
    text = (await call_tool(context, "Read", file_path="a.txt", offset=2, limit=1)).text
    assert text == "2\tb\n[3 lines in all. Go on with offset 3.]"
    assert (await call_tool(context, "Read", file_path="a.png")).images == (
        ("image/png", PIXEL_PNG),
    )
    assert "a heron" in (await call_tool(context, "Read", file_path="a.pdf")).text


@pytest.mark.parametrize("program", ["rg", "git"])
async def test_search_skips_ignored_files_and_links(context, tmp_path, program):
    (tmp_path / program).symlink_to(shutil.which(require_program(program)))
    context.environ = {"PATH": str(tmp_path)}
    files = {".gitignore": "out/", "out/a.py": "needle", "src/a.py": "\nNeedle", "b.md": "needle"}
    for name, content in files.items():
        await call_tool(context, "Write", file_path=name, content=content)
    assert (await call_tool(context, "Grep", pattern=r"n\w+le")).text == "b.md:1:needle"
    result = await call_tool(
        context, "Grep", pattern="needle", glob="*.py", path="src", ignore_case=True
    )
    assert result.text == "src/a.py:2:Needle"
    assert (await call_tool(context, "Glob", pattern="*.{py,md}")).text == "b.md\nsrc/a.py"
    with pytest.raises(Refusal):
        await call_tool(context, "Grep", pattern="(")


async def test_a_command_is_stopped_at_its_timeout(context):
    command = "[[ -d . ]] && head -c 900000 /dev/zero && sleep 100"
    result = await call_tool(context, "Bash", command=command, timeout=1)
    assert len(result.text) < 500_000
    assert result.failed and "stopped after 1 s" in result.text


class SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_hosts.append(self.headers["Host"])
        redirects = {"/loop": "/loop", "/inward": f"http://inner.test:{self.server.server_port}/"}
        body = b"<script>no()</script><h1>Hi</h1>"
        if self.path == "/big":
            body = b"x" * (fetch.MAX_BYTES + 1)
        elif "search" in self.path:
            body = b'{"results": [{"title": "T", "url": "U", "content": "C"}]}'
        self.send_response(302 if self.path in redirects else 200)
        self.send_header("Location", redirects.get(self.path, ""))
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), SiteHandler) as server:
        server.requested_hosts = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def create_resolver(*addresses):
    async def resolve(host):
        return list(addresses)

    return resolve


async def test_fetch_has_limits_and_checks_every_redirect(site):
    host, loopback_resolver = f"site.test:{site.server_port}", create_resolver("127.0.0.1")
    allowed = {fetch.ALLOWLIST_VARIABLE: "site.test"}
    with pytest.raises(Refusal, match="not a public address"):
        await fetch.fetch_url(f"http://{host}/", {}, loopback_resolver)
    assert not site.requested_hosts
    assert await fetch.fetch_url(f"http://{host}/", allowed, loopback_resolver) == "# Hi"
    for path, expected_error in {
        "loop": "redirects",
        "big": "over 5 MB",
        "inward": "not a public",
    }.items():
        with pytest.raises(Refusal, match=expected_error):
            await fetch.fetch_url(f"http://{host}/{path}", allowed, loopback_resolver)
    assert set(site.requested_hosts) == {host}
    with pytest.raises(Refusal, match="did not arrive within"):
        await fetch.fetch_url(f"http://{host}/", allowed, lambda host: asyncio.Future(), 0.01)


@pytest.mark.parametrize("address", ["10.1.2.3", "169.254.7.7", "fe80::7", "::ffff:10.1.2.3"])
async def test_a_private_address_is_refused(address):
    """This only checks the result of a fake resolver, and opens no connection."""
    with pytest.raises(Refusal, match="not a public address"):
        await fetch.resolve_public_addresses("site.test", {}, create_resolver(address))
    assert await fetch.resolve_public_addresses(
        "site.test", {fetch.ALLOWLIST_VARIABLE: address}, create_resolver(address)
    )


async def test_web_search_is_offered_only_with_a_provider(context, site):
    assert "WebSearch" not in [tool.name for tool in registry.list_built_in_tools(context)]
    url = f"http://127.0.0.1:{site.server_port}"
    for settings in (
        {"SEARXNG_URL": url},
        {"BRAVE_API_KEY": "k", "BRAVE_BASE_URL": url},
        {"TAVILY_API_KEY": "k", "TAVILY_BASE_URL": url},
    ):
        context.settings = settings
        assert (await call_tool(context, "WebSearch", query="q")).text == "T\nU\nC"


def test_https_proxy_and_no_proxy_select_the_proxy():
    settings = {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": ".inner.test"}
    assert network.select_proxy(settings, "https://api.test/v1") == "http://proxy.test:3128"
    assert network.select_proxy(settings, "https://a.inner.test/v1") is None
