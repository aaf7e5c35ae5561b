"""An `agentui` command on a real PTY, with the screen that a user would see."""

import os
import select

import pyte
from ptyprocess import PtyProcess

from tests.support.waiting import wait_until


class Terminal:
    def __init__(self, server, *arguments, cwd=None, term="xterm-256color"):
        env = {**server.env, "TERM": term, "LANG": "C.UTF-8"}
        self.process = PtyProcess.spawn(
            [server.command, *arguments], cwd=cwd or server.root, env=env, dimensions=(50, 100)
        )
        self.screen, self.raw = pyte.Screen(100, 50), b""
        self.screen.write_process_input = self.type  # answers cursor position queries
        self._stream = pyte.ByteStream(self.screen)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.close(force=True)

    def type(self, keys):
        os.write(self.process.fd, keys.encode())

    @property
    def text(self):
        while select.select([self.process.fd], [], [], 0)[0]:
            try:
                data = self.process.read(65536)
            except EOFError:
                break
            self.raw += data
            self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for_text(self, text):
        wait_until(lambda: text in self.text, explain=lambda: f"No {text!r} in:\n{self.text}")

    def wait_for_prompt(self, prompt):
        """Waits until the cursor's line is `prompt`."""

        def is_at_prompt():
            return self.text and self.screen.display[self.screen.cursor.y].rstrip() == prompt

        wait_until(is_at_prompt, explain=lambda: self.text)

    def wait_for_exit(self):
        wait_until(
            lambda: self.text is not None and not self.process.isalive(), explain=lambda: self.text
        )
        return self.process.exitstatus
