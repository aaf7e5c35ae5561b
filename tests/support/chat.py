"""A chat window in a real browser, and the project that its tests use."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from agentui.protocol.events import Message
from agentui.store.store import Store
from tests.support.browser import load_axe

TEAM = """
agents:
  - {id: BOSS, role: Plans the work}
  - {id: API, role: Builds the server, parents: BOSS}
  - {id: UI, role: Builds the page, parents: BOSS}
  - {id: DB, role: Keeps the schema, parents: API}
"""


class Chat:
    def __init__(self, page, window):
        self.page, self.window = page, window
        self.input = window.get_by_role("textbox", name="Message")
        self.log = window.get_by_role("log")
        self.replies = window.locator(".message.assistant")
        self.sent = window.locator(".message.user .plain")
        self.turns = window.locator(".turn")

    @classmethod
    def of(cls, page, agent):
        """The live chat of `agent`, which must be open already."""
        content = page.locator(f'agent-chat[agent="{agent}"]:not([conversation])')
        return cls(page, page.get_by_role("dialog").filter(has=content))

    @classmethod
    def open(cls, page, agent="BOSS"):
        page.locator(f'[data-agent="{agent}"]').press("Enter")
        chat = cls.of(page, agent)
        expect(chat.input).to_be_visible()
        return chat

    @classmethod
    def earlier(cls, page):
        content = page.locator("agent-chat[conversation]")
        return cls(page, page.get_by_role("dialog").filter(has=content))

    def send(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def button(self, name):
        return self.window.get_by_role("button", name=name, exact=True)

    def list_accessibility_violations(self):
        """The serious and critical violations that axe-core reports."""
        load_axe(self.page)
        violations = self.window.evaluate("""async (frame) => {
            const finite = document.getAnimations().filter(
              (each) => each.effect.getTiming().iterations < Infinity);
            await Promise.allSettled(finite.map((each) => each.finished));
            return (await axe.run(frame, {resultTypes: ["violations"], preload: false})).violations;
        }""")
        serious_violations = [
            violation for violation in violations if violation["impact"] in ("serious", "critical")
        ]
        return [
            (violation["id"], [node["html"] for node in violation["nodes"]])
            for violation in serious_violations
        ]


def seed(server, texts, agent="BOSS"):
    """Store `texts` as the history of `agent`, bypassing its CLI. Returns the messages."""
    conversation = server.send_message(agent, "Begin")
    server.wait_for_task(conversation, "ok")
    common_fields = {
        "project": server.slug,
        "agent": agent,
        "conversation": conversation["conversation"],
    }
    messages = [
        Message(role="assistant" if index % 2 else "user", text=text, **common_fields)
        for index, text in enumerate(texts)
    ]

    async def write_messages():
        async with Store.open(server.home / "agentui.db") as store:
            for message in messages:
                message.id = store.seq + 1
                store.append_event(message)
            await store.commit()

    server.stop()
    with ThreadPoolExecutor(1) as executor:  # Playwright owns this thread's event loop
        executor.submit(asyncio.run, write_messages()).result()
    server.start()
    return messages
