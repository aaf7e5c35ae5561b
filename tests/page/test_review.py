"""Plans, parallel conversations, proof, worktrees, artifacts, memories and the form."""

import re
import subprocess
import typing

import pytest
from playwright.sync_api import expect

from agentui.protocol import states
from tests.page.actions import assert_accessible, assert_fits_phone, click_button, run_palette_entry
from tests.page.screen import find_node, find_window
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.chat import Chat

PLANNERS = """
agents:
  - {id: BOSS}
  - {id: API, parents: BOSS, parallel: 2}
  - {id: TESTS, parents: BOSS}
"""
PLAN = """
<dispatch agent="API" id="csv">Add the CSV route</dispatch>
<dispatch agent="API" id="pdf">Add the PDF route</dispatch>
<dispatch agent="TESTS" after="csv,pdf">Test both</dispatch>
"""


def test_a_plan_shows_dependencies_and_each_parallel_conversation(serve, tabs, model):
    server, hold = serve(shop=PLANNERS), Hold()

    def respond(request):
        if "<dispatch_result" in request.last_user_text:
            return Reply(Text("Noted."))
        if "Add the CSV" in request.last_user_text:
            return Reply(Text("## Done\n\nAdded **CSV** in `orders.py`."), hold)
        if "Add the PDF" in request.last_user_text:
            return Reply(Text("Drawing pages"), Hold())
        return Reply(Text(PLAN, chunk=1000))

    model.responder = respond
    page = tabs.open(server.link)
    chat = Chat.open(page)
    chat.send("Export orders")
    csv, pdf, tests = (chat.log.locator(".card").nth(index) for index in range(3))
    expect(tests).to_contain_text("Waiting for API (csv) and API (pdf)")
    expect(page.locator('.wait[data-first="API"][data-then="TESTS"]')).to_have_count(1)
    expect(find_node(page, "API")).to_contain_text("2 tasks at once")
    run_palette_entry(page, "timeline")
    waiting = find_window(page, "Timeline").get_by_role("button", name="after csv and pdf")
    expect(waiting.locator("[data-phase=prerequisites]")).to_be_visible()
    expect(waiting.locator(".lane-link")).to_have_count(2)

    click_button(csv, "Open API's chat")
    others = Chat.of(page, "API").window.get_by_role("group", name="Other conversations")
    click_button(others, "Add the PDF route")
    second = find_window(page, "API · 2")
    expect(second.get_by_role("log")).to_contain_text("Drawing pages")
    assert_accessible(page)
    second.get_by_role("textbox", name="Steer this task").fill("Use A4 paper")
    click_button(second, "Send")
    expect(second.locator(".message.user").last).to_contain_text("Use A4 paper")
    expect(second.get_by_role("textbox")).to_have_value("")
    click_button(second, "Stop")
    expect(pdf.locator(".dispatch-state")).to_have_text("Stopped")
    expect(tests.locator(".dispatch-state")).to_have_text("Skipped")
    expect(csv.locator(".dispatch-state")).to_have_text("Running")
    expect(page.locator(".wait")).to_have_count(0)
    expect(others).to_be_hidden()
    hold.release()
    expect(csv.locator(".dispatch-note")).to_have_text("Done Added CSV in orders.py.")

    reasons = [name for part in typing.get_args(states.Reason) for name in typing.get_args(part)]
    unlabeled = page.evaluate(
        """async (names) => {
          const { getStateLabel } = await import("/static/chat/labels.js");
          return names.filter((reason) => getStateLabel({state: "?", reason}) === "?");
        }""",
        [*reasons, *typing.get_args(states.State)],
    )
    assert unlabeled == ["waiting"]  # it always has a reason


ISOLATED = """
agents:
  - {id: BOSS}
  - {id: API, parents: BOSS, isolation: worktree, check: "test -f app.py"}
"""


def test_a_tasks_proof_is_shown_and_its_worktree_conflicts_merges_and_is_discarded(
    serve, tabs, model
):
    server = serve(shop={".agentui/project.yaml": ISOLATED, "app.py": "price = 1\n"})
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run([*git, *arguments], cwd=server.root, check=True, capture_output=True)
    edit = "printf 'price = 2\\nbreakpoint()\\n' > app.py; echo hi > 'é b.txt'"

    def respond(request):
        if "Raise it" in request.last_user_text:
            return Reply(ToolUse("Bash", {"command": "git push"}))
        if "Not now" in request.last_user_text:
            return Reply(ToolUse("Bash", {"command": edit}))
        if "Raise the price" in request.last_user_text:
            return Reply(Text('<dispatch agent="API">Raise it</dispatch>'))
        return Reply(Text("Raised."))

    model.responder = respond
    page = tabs.open(server.link)
    chat = Chat.open(page)
    chat.send("Raise the price")
    server.post(
        f"/api/questions/{server.wait_for_question()['id']}", allow=False, message="Not now"
    )
    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
    card = chat.log.locator(".card").first
    expect(card.locator(".fact")).to_have_text(
        ["2 files changed", "Check passed", "1 finding", "1 denied", "Not merged"]
    )
    expect(chat.turns).to_have_count(2)
    page.reload()
    card.locator("summary").click()
    expect(card.get_by_role("list", name="findings")).to_have_text(
        "app.py:2 Debug line: breakpoint()"
    )
    expect(card.get_by_role("list", name="denied")).to_contain_text("git push")

    click_button(card, "Review changes")
    review = find_window(page, "Worktrees")
    expect(review.locator("summary code")).to_have_text(["app.py", "é b.txt"])
    expect(review.locator(".added")).to_have_text(["+price = 2", "+breakpoint()", "+hi"])
    tabs.allow_errors("409", "404")  # a diff may be asked for just as its worktree goes
    (server.root / "app.py").write_text("price = 3\n")
    click_button(review, "Merge")
    expect(review.get_by_role("alert")).to_contain_text("conflicts with your files in app.py")
    assert (server.root / "app.py").read_text() == "price = 3\n"
    assert_accessible(page)
    assert_fits_phone(page, review)
    resolve = "git init -q x; rm -rf x; echo 'price = 23' > app.py"
    model.push(Reply(ToolUse("Bash", {"command": resolve})))
    click_button(review, "Ask API to resolve")
    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
    expect(chat.turns).to_have_count(3)
    expect(review.locator(".added").first).to_have_text("+price = 23")
    click_button(review, "Merge")
    expect(review).to_contain_text("Nothing to merge")
    expect(card.locator(".fact").last).to_have_text("Merged")
    assert (server.root / "app.py").read_text() == "price = 23\n"

    model.push(Reply(ToolUse("Bash", {"command": "git init x; rm -rf x; echo no > junk.txt"})))
    task = server.send_message("API", "Try something")
    expect(review.get_by_role("button", name="Merge")).to_be_disabled()
    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
    server.wait_for_task(task, "ok")
    own = Chat.open(page, "API").log.get_by_role("group", name="Outcome")
    expect(own.last).to_contain_text("1 file changed")
    expect(page.get_by_role("button", name="1 worktree to review")).to_be_visible()
    click_button(review, "Discard…")
    click_button(find_window(page, "Discard API's work?"), "Discard")
    expect(own.last).to_contain_text("Discarded")
    assert not (server.root / "junk.txt").exists()
    page.reload()
    expect(own.last).to_contain_text("Discarded")
    expect(card.locator(".fact").last).to_have_text("Merged")


FORM = "<questions>\nWhich format? | CSV | PDF\nWho may export?\n</questions>"
ARTIFACT_REPLY = """Here it is.
<remember>Prices are stored in cents</remember>
<remember>Orders have <b>no</b> currency</remember>
<artifact path="docs/plan.md">
# The plan
</artifact>
<artifact path="run.sh">
echo go
</artifact>"""


@pytest.mark.project("questions_first: true\nagents: [{id: BOSS}]")
def test_a_form_is_answered_and_artifacts_and_memories_are_delivered(page, server, model, tabs):
    model.push(Reply(Text(FORM)), Reply(Text(ARTIFACT_REPLY)))
    chat = Chat.open(page)
    run_palette_entry(page, "memory")
    memory = find_window(page, "Memory")
    expect(memory).to_contain_text("Nothing remembered yet")
    chat.send("Build an export")
    form = chat.window.get_by_role("group", name="BOSS has questions before it starts")
    form.get_by_role("radio", name="PDF").check()
    click_button(form, "Answer")
    expect(chat.log.locator(".artifact summary").last).to_have_text("run.sh")
    assert "Which format? PDF" in model.main_requests[-1].last_user_text
    expect(chat.log.get_by_text("Which format? PDF")).to_have_count(1)
    chat.log.locator(".artifact summary").last.click()
    expect(chat.log.locator(".artifact").last).to_contain_text("echo go")

    rows = memory.get_by_role("listitem")
    expect(rows.locator("p")).to_have_text([re.compile("<b>no</b>"), re.compile("in cents")])
    assert_accessible(page)
    memory.get_by_role("searchbox").fill("CENTS")
    expect(rows).to_have_count(1)
    click_button(rows, "Delete")
    click_button(rows, "Delete for good")
    expect(memory).to_contain_text("No memory has all those words")
    assert len(server.get("/api/projects/shop/memories")) == 1

    tabs.allow_errors("409", "403", "422")
    (server.root / "out").mkdir()
    (server.root / "out/run.sh").write_text("mine")
    chat.button("2 artifacts").click()
    dialog = find_window(page, "Artifacts from BOSS")
    expect(dialog.get_by_role("heading", name="The plan")).to_be_visible()
    with page.expect_download() as download:
        click_button(dialog, "Download docs/plan.md")
    assert download.value.path().read_text() == "# The plan\n"
    dialog.get_by_label("Directory").fill("../outside")
    click_button(dialog, "Write 2 files")
    expect(dialog.get_by_role("alert")).to_contain_text("outside")
    dialog.get_by_label("Directory").fill("out")
    click_button(dialog, "Write 2 files")
    dialog.get_by_label("Replace those files").check()
    assert (server.root / "out/run.sh").read_text() == "mine"
    assert_fits_phone(page, dialog)
    click_button(dialog, "Write 2 files")
    expect(dialog).to_have_count(0)
    assert (server.root / "out/run.sh").read_text() == "echo go\n"
    assert (server.root / "out/docs/plan.md").exists()
