"""The built-in agent on each wire format, against a scripted model.

It is not in `harnesses/`, whose tests inspect a CLI's process.
`test_contract.py` reuses their steps.
"""

from contextlib import contextmanager

from tests.engines.harnesses.claude import ClaudeHarness
from tests.engines.scripted import ScriptedHarness
from tests.support import anthropic, openai

WIRE_FORMATS = ("openai", "responses", "anthropic", "groq", "ollama")
KEY = "sesame-0123456789abcdef"


class RecordingModelServer(openai.ModelServer):
    def reply_to(self, request):
        self.requests.append(request)
        return self.script.popleft() if self.script else self.responder(request)


def build_environment(name, home, url):
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "AGENTUI_HOME": str(home),
        "AGENTUI_API_RETRIES": "1",
        f"{name.upper()}_BASE_URL": url,
        f"{name.upper()}_API_KEY": KEY,
        f"{name.upper()}_MODEL": "mock",
    }


class ChatHarness(ScriptedHarness):
    def __init__(self, wire, home, model):
        self.name, self.model = wire.replace("responses", "openai"), model
        self.environ = build_environment(self.name, home, model.url)
        if wire == "responses":
            self.environ["AGENTUI_OPENAI_API"] = wire

    def run(self, command):
        self.queue_tool_call("Bash", command=command)

    def search(self, pattern, glob):
        self.queue_tool_call("Grep", pattern=pattern, glob=glob)

    read, run_in, write = ClaudeHarness.read, ClaudeHarness.run_in, ClaudeHarness.write
    build_project_files = None


class MessagesHarness(ClaudeHarness):
    name = "anthropic"

    def __init__(self, wire, home, model):
        self.model = model
        self.environ = build_environment(self.name, home, model.url)

    def fail(self, kind):
        super().fail(kind)
        if kind == "usage_limit":
            limit = anthropic.Error(429, "rate_limit_error", headers={"retry-after": "600"})
            self.model.responder = lambda request: limit


@contextmanager
def create_harness(wire, home):
    uses_messages_api = wire == "anthropic"
    with anthropic.ModelServer() if uses_messages_api else RecordingModelServer() as model:
        harness = (MessagesHarness if uses_messages_api else ChatHarness)(wire, home, model)
        harness.confines_paths = True
        yield harness
