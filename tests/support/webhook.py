"""A webhook on loopback for the real apprise."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not (down := self.path.startswith("/down")):
            self.server.received.append(body)
        self.send_response(503 if down else 200)
        self.end_headers()

    def log_message(self, *arguments):
        """Log nothing, since a test would take it for the output of the command under test."""


@contextmanager
def open_webhook():
    """Yield a server whose `received` lists the bodies posted to `url`. It answers 503 at /down."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
