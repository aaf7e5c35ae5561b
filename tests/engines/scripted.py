"""The base class of the harnesses whose model server is `tests.support.openai`."""

import re
import threading
from contextlib import contextmanager

from tests.engines.harnesses import EngineHarness
from tests.support import clis
from tests.support.openai import ModelServer, Reply


class ScriptedHarness(EngineHarness):
    shell: str  # the name of the CLI's shell tool

    def __init__(self, home, model):
        self.home, self.model = home, model
        self.environ = getattr(clis, self.name)(home, model)

    @classmethod
    @contextmanager
    def open(cls, home):
        with ModelServer() as model:
            yield cls(home, model)

    def queue_reply(self, text, chunk=16):
        self.model.push(Reply(text, chunk=chunk))

    def queue_paused_reply(self, before, after):
        self.model.push(Reply(before, hold := threading.Event(), after))
        return hold.set

    def queue_tool_call(self, tool, **arguments):
        self.model.push(Reply(tool=(tool, arguments)))

    def run(self, command):
        self.queue_tool_call(self.shell, command=command, description="Runs it")

    def fail(self, kind):
        self.model.headers = {"retry-after-ms": "1"}
        self.model.responder = lambda request: Reply(failure=kind)

    def recover(self):
        self.model.script.clear()
        self.model.responder = lambda request: Reply("ok")

    def get_request_text(self):
        return self.model.requests[-1].text

    def get_request_tools(self):
        return self.model.requests[-1].tools

    def get_request_images(self):
        return re.findall(r"iVBOR[\w+/=]+", self.get_request_text())
