"""A click or key approves only what the user had time to see."""

import pytest
from playwright.sync_api import expect

from tests.page.actions import run_palette_entry
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.chat import Chat
from tests.support.waiting import wait_until

WORKERS = ("A", "B", "C")
TEAM = f"agents: [{{id: BOSS}}, {', '.join(f'{{id: {id}, parents: BOSS}}' for id in WORKERS)}]"

# Clicks in the microtask after `selector` matches, however slow the machine is.
CLICK_ON_ARRIVAL = """(selector) => new MutationObserver((_, observer) => {
  const button = document.querySelector(selector);
  if (!button) return;
  observer.disconnect();
  button.click();
  window.clicked = true;
}).observe(document.body, {childList: true, subtree: true})"""

# Scrolls the list in steps, and counts the Allow buttons shown with and without their command.
COUNT_SHOWN_BUTTONS = """(list) => {
  const isShown = (element, y) => {
    const {left, width} = element.getBoundingClientRect();
    const hit = document.elementFromPoint(left + Math.min(width / 2, 20), y);
    return element.contains(hit) || hit === element.parentElement;
  };
  const [withCommand, withoutCommand] = [new Set(), new Set()];
  for (let offset = -list.scrollHeight; offset <= list.scrollHeight; offset += 5) {
    list.scrollTop = offset;
    for (const card of list.querySelectorAll("question-card")) {
      const [allow, command] = [".primary", ".tool-input > div"].map((s) => card.querySelector(s));
      const {top, bottom} = allow.getBoundingClientRect();
      if (!isShown(allow, (top + bottom) / 2)) continue;
      const lineTop = command.getBoundingClientRect().top;
      const hasCommand = isShown(command, lineTop + 3) && isShown(command, lineTop + 13);
      (hasCommand ? withCommand : withoutCommand).add(card);
    }
  }
  return [withCommand.size, withoutCommand.size];
}"""


@pytest.fixture
def server(serve):
    return serve(shop=TEAM)


def request_approvals(server, model, count, suffix=""):
    """BOSS dispatches to `count` workers. Returns a function that makes the next one ask."""
    holds = {worker: Hold() for worker in WORKERS[:count]}
    tags = "".join(f'<dispatch agent="{id}">job-{id}</dispatch>' for id in holds)
    replies = {
        f"job-{id}": Reply(
            Text("Next"), hold, ToolUse("Bash", {"command": f"git init {id}{suffix}"})
        )
        for id, hold in holds.items()
    } | {"delegate-all": Reply(Text(tags))}

    def respond(request):
        marker = next((marker for marker in list(replies) if marker in request.last_user_text), "")
        return replies.pop(marker, Reply(Text("Done")))

    model.responder = respond
    server.send_message("BOSS", "delegate-all")
    pending = iter(holds.items())

    def request_next():
        worker, hold = next(pending)
        hold.release()
        wait_until(lambda: worker in list_requesting_agents(server), 60)

    return request_next


def list_requesting_agents(server):
    return [question["agent"] for question in server.get("/api/questions")]


def find_allow(scope, worker):
    card = scope.get_by_role("group", name=f"{worker} wants to use Bash")
    return card.get_by_role("button", name="Allow", exact=True)


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def flush_requests(page):
    """Returns after a round trip to the server that began after the page's earlier requests."""
    page.evaluate("fetch('/health').then((response) => response.text())")


def open_questions(page, view):
    if view == "chat":
        return Chat.open(page).window
    page.get_by_role("button", name="Inbox").click()
    return page.locator("question-inbox")


@pytest.mark.parametrize("view", ["chat", "inbox"])
def test_a_second_click_on_allow_approves_no_other_card(page, server, model, view):
    request_next = request_approvals(server, model, 2)
    request_next()
    request_next()
    scope = open_questions(page, view)
    expect(scope.locator("question-card")).to_have_count(2)
    # A chat's cards are aligned to the bottom and the inbox's to the top. Removing the card at
    # that edge could give its position to the other.
    clicked, other = sorted(
        "AB", key=lambda id: get_center(find_allow(scope, id))[1], reverse=view == "chat"
    )
    find_allow(scope, clicked).hover()
    expect(find_allow(scope, clicked)).to_be_enabled()
    position, other_position = (get_center(find_allow(scope, id)) for id in (clicked, other))
    find_allow(scope, clicked).click()
    expect(scope.locator("question-card")).to_have_count(1)
    page.mouse.click(*position)
    wait_until((server.root / clicked).exists)
    flush_requests(page)
    assert list_requesting_agents(server) == [other]
    assert get_center(find_allow(scope, other)) == pytest.approx(other_position, abs=1)


def test_a_new_card_moves_no_other(chat, server, model):
    request_next = request_approvals(server, model, 2)
    request_next()
    expect(find_allow(chat.window, "A")).to_be_enabled()
    position = get_center(find_allow(chat.window, "A"))
    request_next()
    expect(find_allow(chat.window, "B")).to_be_attached()
    chat.page.mouse.click(*position)
    wait_until(lambda: len(list_requesting_agents(server)) == 1)
    assert list_requesting_agents(server) == ["B"]


def test_a_card_that_just_appeared_ignores_a_click_and_says_why(chat, server, model):
    chat.page.evaluate(CLICK_ON_ARRIVAL, "question-card .primary")
    chat.page.evaluate("""new MutationObserver(() => {
      window.hint ??= document.querySelector(".confirmation-hint")?.textContent;
    }).observe(document.body, {childList: true})""")
    request_approvals(server, model, 1)()
    chat.page.wait_for_function("() => window.clicked")
    flush_requests(chat.page)
    assert list_requesting_agents(server) == ["A"]
    assert "just appeared" in chat.page.evaluate("window.hint")
    find_allow(chat.window, "A").click()
    wait_until((server.root / "A").exists)


@pytest.mark.parametrize("change", ["moved", "uncovered"])
def test_a_card_that_was_just_moved_or_uncovered_ignores_a_click(chat, server, model, change):
    request_approvals(server, model, 1)()
    allow = find_allow(chat.window, "A")
    expect(allow).to_be_enabled()
    allow.evaluate(
        """async (button, change) => {
          if (change === "moved") document.querySelector(".composer").style.height = "200px";
          else {
            const cover = document.body.appendChild(document.createElement("div"));
            Object.assign(cover.style, {position: "fixed", inset: 0, zIndex: 9999});
            await new Promise((resolve) => setTimeout(resolve, 200));  // after the next sample
            cover.remove();
          }
          button.dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1}));
        }""",
        change,
    )
    flush_requests(chat.page)
    assert list_requesting_agents(server) == ["A"]


def test_enter_held_on_allow_does_not_send_the_draft(chat, server, model):
    request_approvals(server, model, 1)()
    chat.input.fill("Half a thought")
    expect(find_allow(chat.window, "A")).to_be_enabled()
    find_allow(chat.window, "A").focus()
    for _ in range(3):
        chat.page.keyboard.down("Enter")  # repeats from the second
    wait_until((server.root / "A").exists)
    assert len(server.get("/api/projects/shop/runs")) == 1
    expect(chat.input).to_have_value("Half a thought")


def test_a_project_change_that_just_appeared_ignores_a_click(page, server):
    expect(page.locator('[data-agent="BOSS"]')).to_be_visible()
    page.evaluate(CLICK_ON_ARRIVAL, ".banner .primary")
    edited = TEAM.replace("id: BOSS", "id: BOSS, permission: full")
    (server.root / ".agentui/project.yaml").write_text(edited)
    page.wait_for_function("() => window.clicked")
    flush_requests(page)
    assert server.get("/api/projects/shop")["agents"][0]["permission"] == "edit"
    page.get_by_role("button", name="Approve").click()
    wait_until(lambda: server.get("/api/projects/shop")["agents"][0]["permission"] == "full")


def test_a_dialog_that_just_opened_ignores_a_click(page, server):
    page.evaluate(CLICK_ON_ARRIVAL, 'dialog[aria-label="Remove C?"] .danger')
    page.locator('[data-agent="C"]').click(button="right")
    page.get_by_role("menuitem", name="Remove").click()
    page.wait_for_function("() => window.clicked")
    page.get_by_role("button", name="Remove C").click(trial=True, timeout=10_000)
    assert "id: C" in (server.root / ".agentui/project.yaml").read_text()


def test_a_double_click_does_not_pass_the_confirmation_of_delete(page, server):
    server.post("/api/projects/shop/schedules", agent="A", prompt="Look", every="2h")
    run_palette_entry(page, "Schedules")
    page.get_by_role("button", name="Delete").dblclick()
    flush_requests(page)
    assert len(server.get("/api/schedules")) == 1
    page.get_by_role("button", name="Delete for good?").click()
    wait_until(lambda: not server.get("/api/schedules"))


@pytest.mark.parametrize("suffix", ["", " \\\n  --quiet" * 40], ids=["short", "long"])
def test_allow_never_shows_without_its_command(page, server, model, suffix):
    request_next = request_approvals(server, model, 3, suffix)
    for _ in WORKERS:
        request_next()
    for view, selector in (("chat", ".chat-questions"), ("inbox", ".pane-body")):
        scope = open_questions(page, view)
        expect(scope.locator("question-card")).to_have_count(3)
        for width, height in (
            (375, 667),
            (667, 375),
            (568, 320),
            (320, 480),
            (1200, 330),
            (1440, 900),
        ):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate(
                "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
            )
            counts = scope.locator(selector).evaluate(COUNT_SHOWN_BUTTONS)
            assert counts == [3, 0], (view, width, height)
        expect(scope.get_by_role("button", name="More below")).to_have_count(3 if suffix else 0)
