"""Records the notifications that an `AppHarness` sends."""

import json

from agentui.system import notification_sender


class FakeNotificationSender:
    """Replaces the real sender, which takes over a second to load apprise each time."""

    def __init__(self):
        self.received, self.down, self.refused = {"a://": [], "b://": []}, set(), 0

    async def send(self, batches):
        return [self._deliver(url, notifications) for url, notifications in batches]

    def _deliver(self, url, notifications):
        if notifications and url in self.down:
            self.refused += 1
            return notification_sender.SendResult(problem="is down")
        self.received[url] += notifications
        return notification_sender.SendResult(len(notifications))

    def titles(self, url="a://"):
        return [notification.title.removeprefix("shop: ") for notification in self.received[url]]


async def configure_registry(team, **settings):
    catalog = team.app.catalog
    catalog.registry_file.write_text(json.dumps({"projects": ["shop"], **settings}))
    async with catalog.lock:
        await catalog.reload()


async def wait_for_empty_outbox(team):
    await team.wait_for_turns()
    await team.wait_for_turns()
    await team.wait_until(lambda: not team.app.store.get_setting("outbox", list))
