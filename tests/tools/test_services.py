"""Jira, Confluence and Gerrit, against local servers that follow their REST documentation."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from mcp import Client, StdioServerParameters

from agentui.protocol.errors import Refusal
from agentui.tools import services
from agentui.tools.context import ToolContext
from agentui.tools.services.service import Service
from tests.support.server import AGENTUI

BASIC = "Basic " + base64.b64encode(b"me@example.com:secret").decode()


@contextmanager
def serve_routes(routes, authorization=None):
    """A route is a body, or a function of the query that gives one or (status, headers, body)."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_GET(self):
            url = urlsplit(self.path)
            query = {name: ",".join(values) for name, values in parse_qs(url.query).items()}
            reply = routes.get(url.path, (404, {}, {"errorMessages": ["No such issue."]}))
            if self.headers.get("authorization") != authorization:
                reply = 401, {"content-type": "text/html"}, b"<h1>Unauthorized</h1>"
            reply = reply(query) if callable(reply) else reply
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            content_type = "text/plain" if isinstance(body, bytes) else "application/json"
            self.send_response(status)
            for header in ({"content-type": content_type} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def create_caller(tmp_path, name, url, cloud=False):
    credentials = {"USERNAME": "me@example.com", "API_TOKEN": "secret"} if cloud else {}
    credentials = credentials or {"PERSONAL_TOKEN": "token"}
    settings = {f"{name}_{key}": value for key, value in credentials.items()}
    tools = services.list_tools(settings | {f"{name}_URL": f"{url}/", f"{name}_CLOUD": str(cloud)})

    async def call(function, **arguments):
        [tool] = [tool for tool in tools if tool.name == f"{name.lower()}_{function}"]
        result = await tool.run(ToolContext(root=tmp_path, cwd=tmp_path), tool.check(arguments))
        return result.images or result.text

    return call


def build_issue(number, **extra_fields):
    fields = {"summary": f"Export {number}", "status": {"name": "Open"}, "assignee": None}
    return {"key": f"SHOP-{number}", "fields": fields | extra_fields}


def paginate(name, items):
    def page(query):
        start = int(query["startAt"])
        return {"startAt": start, "maxResults": 1, "total": len(items), name: [items[start]]}

    return page


@pytest.mark.parametrize("cloud", [True, False])
async def test_jira_tools_search_and_read_issues(tmp_path, cloud):
    comments = [{"author": {"displayName": "QA"}, "created": "2027", "body": body} for body in "ab"]
    detailed = build_issue(
        1,
        description="Tiếng Việt " * 3000,
        labels=["csv"],
        issuelinks=[{"type": {"outward": "blocks"}, "outwardIssue": build_issue(2)}],
        attachment=[{"id": "7", "filename": "a b.log", "size": 1200}],
    )
    routes = {
        "/rest/api/2/issue/SHOP-1": detailed,
        "/rest/api/2/issue/SHOP-1/comment": paginate("comments", comments),
    }
    tokens = {
        None: {"issues": [build_issue(1)], "nextPageToken": "1"},
        "1": {"issues": [build_issue(2)]},
    }
    # The media host refuses any request that brings the site's credentials.
    with serve_routes({"/file": b"The log"}) as media:
        if cloud:
            routes["/rest/api/2/search/jql"] = lambda query: tokens[query.get("nextPageToken")]
            routes["/rest/api/2/attachment/content/7"] = 303, {"location": f"{media}/file"}, b""
        else:
            routes["/rest/api/2/search"] = paginate("issues", [build_issue(1), build_issue(2)])
            routes["/rest/api/2/attachment/7"] = {"filename": "a b.log"}
            routes["/secure/attachment/7/a%20b.log"] = b"The log"
        with serve_routes(routes, BASIC if cloud else "Bearer token") as url:
            call = create_caller(tmp_path, "JIRA", url, cloud)
            first = await call("search", jql="project = SHOP")
            assert first == 'SHOP-1 Export 1 (Open)\n[There are more. Go on with page "1".]'
            assert await call("search", jql="project = SHOP", page="1") == "SHOP-2 Export 2 (Open)"
            text = await call("issue", key="SHOP-1")
            assert "blocks: SHOP-2 Export 2 (Open)\nAttachment 7: a b.log (1,200 bytes)" in text
            assert text.endswith("Go on with offset 25000.]")
            assert (await call("issue", key="SHOP-1", offset=25000)).endswith("Tiếng Việt")
            assert await call("comments", key="SHOP-1", page="1") == "QA, 2027:\nb"
            assert await call("attachment", id="7") == "The log"


@pytest.mark.parametrize("cloud", [True, False])
async def test_confluence_tools_search_and_read_pages(tmp_path, cloud):
    key = "cursor" if cloud else "start"

    def search(query):
        number = int(query.get(key, 0))
        hit = {"content": {"id": number, "type": "page"}, "title": "@@@hl@@@R&amp;D@@@endhl@@@"}
        links = {} if number else {"next": f"/rest/api/search?cql=x&{key}=1"}
        return {"results": [hit], "_links": links}

    view = {"view": {"value": "<h2>Steps</h2><ul><li>Ship</li></ul>"}}
    page = {"title": "Plan", "version": {"number": 3}, "body": view}
    image = 200, {"content-type": "image/png"}, b"PNG"
    if cloud:
        stored = {
            "storage": {"value": "<ac:plain-text-body><![CDATA[a < b]]></ac:plain-text-body>"}
        }
        comment = {"id": "1", "version": {"authorId": "u1", "createdAt": "2027"}, "body": stored}
        reply = comment | {"id": "2", "parentCommentId": "1"}
        file = {"id": "att9", "title": "a.png", "fileSize": 3}
        routes = {
            "/wiki/rest/api/search": search,
            "/wiki/api/v2/pages/5": page,
            "/wiki/api/v2/pages/5/footer-comments": {"results": [comment]},
            "/wiki/api/v2/footer-comments/1/children": {"results": [reply]},
            "/wiki/api/v2/footer-comments/2/children": {"results": []},
            "/wiki/api/v2/pages/5/attachments": {"results": [file]},
            "/wiki/rest/api/content/5/child/attachment/att9/download": image,
        }
        expected_comments = "u1, 2027:\n```\na < b\n```\n\nu1, 2027, in reply:\n```\na < b\n```"
    else:
        comment = {"version": {"by": {"displayName": "QA"}, "when": "2027"}, "body": view}
        file = {"id": "att9", "title": "a.png", "extensions": {"fileSize": 3}}
        routes = {
            "/rest/api/search": search,
            "/rest/api/content/5": page,
            "/rest/api/content/5/child/comment": {"results": [comment]},
            "/rest/api/content/5/child/attachment": {"results": [file]},
            "/rest/api/content/att9": {"_links": {"download": "/download/5/a.png?version=1"}},
            "/download/5/a.png": lambda query: query["version"] and image,
        }
        expected_comments = "QA, 2027:\n## Steps\n\n* Ship"
    with serve_routes(routes, BASIC if cloud else "Bearer token") as url:
        call = create_caller(tmp_path, "CONFLUENCE", url, cloud)
        assert (await call("search", cql="x")).endswith('Go on with page "1".]')
        assert await call("search", cql="x", page="1") == "page 1: R&D"
        assert await call("page", id=5) == "# Plan (version 3)\n\n## Steps\n\n* Ship"
        assert await call("comments", page_id="5") == expected_comments
        assert await call("attachments", page_id="5") == "att9: a.png (3 bytes)"
        assert await call("attachment", page_id="5", id="att9") == (("image/png", b"PNG"),)


def encode_gerrit_json(value):
    return b")]}'\n" + json.dumps(value).encode()


CHANGE = {
    "_number": 42,
    "subject": "Add export",
    "status": "NEW",
    "project": "team/shop",
    "branch": "main",
    "updated": "2027-01-02 03:04:05.000000000",
    "owner": {"_account_id": 1},
}
LINE = "42 Add export (NEW, team/shop, main, 1, 2027-01-02 03:04:05)"


async def test_gerrit_tools_search_and_read_changes(tmp_path):
    files = {"a.py": {"status": "A", "lines_inserted": 2}}
    detailed = CHANGE | {
        "current_revision": "abc",
        "revisions": {"abc": {"_number": 2, "commit": {"message": "Why\n"}, "files": files}},
        "labels": {"Code-Review": {"all": [{"value": -1, "name": "QA"}, {"value": 0}]}},
    }
    comment = {"author": {"name": "QA"}, "line": 2, "patch_set": 1, "unresolved": True}
    routes = {
        "/a/changes/": lambda query: encode_gerrit_json(
            [CHANGE | {"_more_changes": query["S"] == "0"}]
        ),
        "/a/changes/team%2Fshop~42": encode_gerrit_json(detailed),
        "/a/changes/42/revisions/current/patch": lambda query: base64.b64encode(
            f"+++ b/{query['path']}".encode()
        ),
        "/a/changes/42/messages": encode_gerrit_json(
            [{"date": CHANGE["updated"], "message": "Uploaded"}]
        ),
        "/a/changes/42/comments": encode_gerrit_json({"a.py": [comment | {"message": "Typo"}]}),
    }
    with serve_routes(routes, BASIC) as url:
        call = create_caller(tmp_path, "GERRIT", url, cloud=True)
        assert (await call("search", query="is:open")).endswith('page "1".]')
        assert await call("search", query="is:open", page="1") == LINE
        assert await call("change", change="team/shop~42") == (
            f"{LINE}\nPatch set 2\n\nWhy\n\nCode-Review -1: QA\n\nA a.py +2 -0"
        )
        assert await call("diff", change="42", file="a.py") == "+++ b/a.py"
        assert await call("messages", change="42") == (
            "Gerrit, 2027-01-02 03:04:05:\nUploaded\n\nQA on a.py:2, patch set 1, unresolved:\nTypo"
        )


async def test_each_failure_names_its_cause(tmp_path):
    routes = {
        "/rest/api/2/issue/BAD": (400, {}, {"errorMessages": [], "errors": {"jql": "No field x."}}),
        "/rest/api/2/issue/BUSY": (429, {"retry-after": "30"}, b""),
        "/rest/api/2/issue/SSO": (200, {"content-type": "text/html"}, b"<form>"),
        "/rest/api/2/issue/OLD": (200, {"x-seraph-loginreason": "AUTHENTICATED_FAILED"}, {}),
    }
    causes = {
        "BAD": "400 Bad Request. No field x.",
        "BUSY": "Try again after 30 s",
        "SSO": "sign-in page",
        "OLD": "refused the credentials",
        "../issue/BAD": "No such issue. It does not exist",
        "..": "is not an id",
    }
    with serve_routes(routes, "Bearer token") as url:
        for key, cause in causes.items():
            with pytest.raises(Refusal, match=cause):
                await create_caller(tmp_path, "JIRA", url)("issue", key=key)
        with pytest.raises(Refusal, match="Set JIRA_USERNAME and JIRA_API_TOKEN"):
            await create_caller(tmp_path, "JIRA", url, cloud=True)("issue", key="BAD")
    with pytest.raises(Refusal, match=r"cannot be reached.*JIRA_URL"):
        await create_caller(tmp_path, "JIRA", url)("issue", key="BAD")
    assert services.list_tools({}) == []


def test_a_cloud_page_url_is_reduced_to_its_site_url():
    service = Service("Jira", {"JIRA_URL": "shop.atlassian.net/browse/SHOP-1"})
    assert (service.url, service.cloud) == ("https://shop.atlassian.net", True)


async def test_the_same_tools_are_served_over_mcp(tmp_path):
    with serve_routes({"/changes/": encode_gerrit_json([CHANGE])}) as url:
        (tmp_path / ".env").write_text(f"GERRIT_URL={url}\n")
        env = {"AGENTUI_HOME": str(tmp_path), "HOME": str(tmp_path)}
        program = StdioServerParameters(command=AGENTUI, args=["mcp", "--services"], env=env)
        async with Client(program) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["gerrit_search", "gerrit_change", "gerrit_diff", "gerrit_messages"]
            result = await client.call_tool("gerrit_search", {"query": "is:open"})
            assert result.content[0].text == LINE
            error_result = await client.call_tool("gerrit_change", {"change": "7"})
            assert error_result.is_error
            assert "GERRIT_PASSWORD" in error_result.content[0].text
