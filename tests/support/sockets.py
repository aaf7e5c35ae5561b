"""A client of `/api/ws`."""

import contextlib
import json
import uuid

from websockets.sync import client

from tests.support.server import EventStream


def connect(server, query="", path="/api/ws", **options):
    url = f"ws://127.0.0.1:{server.port}{path}{query}"
    return client.connect(url, proxy=None, open_timeout=30, max_size=None, **options)


class Socket(EventStream):
    def __init__(self, connection):
        self._connection, self.seen, self._unread = connection, [], []

    @classmethod
    @contextlib.contextmanager
    def open(cls, server, query=""):
        headers = {"Authorization": f"Bearer {server.token}"}
        with connect(server, query, additional_headers=headers) as connection:
            yield cls(connection)

    def __next__(self):
        self.seen.append(self._unread.pop(0) if self._unread else self._receive())
        return self.seen[-1]

    def ask(self, **request):
        """Sends `request` and returns its reply. Earlier events are buffered for iteration."""
        id = uuid.uuid4().hex
        self._connection.send(json.dumps({"id": id, **request}))
        while (frame := self._receive())["type"] != "reply":
            self._unread.append(frame)
        assert frame["id"] == id
        return frame

    def _receive(self):
        return json.loads(self._connection.recv(60))
