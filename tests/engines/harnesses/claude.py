import json
import time
from contextlib import contextmanager

from tests.engines.harnesses import EngineHarness
from tests.support import claude
from tests.support.anthropic import Error, Hold, ModelServer, Reply, Text, ToolUse, usage_limit


@contextmanager
def create_harness(home):
    with ModelServer() as model:
        yield ClaudeHarness(home, model)


class ClaudeHarness(EngineHarness):
    name = "claude"
    sub_agent_tool = "Agent"

    def __init__(self, home, model):
        self.model = model
        self.environ = claude.build_environment(home, model, CLAUDE_CODE_MAX_RETRIES="1")

    def queue_reply(self, text, chunk=16):
        self.model.push(Reply(Text(text, chunk)))

    def queue_paused_reply(self, before, after):
        self.model.push(Reply(Text(before), hold := Hold(), Text(after)))
        return hold.release

    def queue_tool_call(self, tool, **arguments):
        self.model.push(Reply(ToolUse(tool, arguments)))

    def run(self, command):
        self.queue_tool_call("Bash", command=command)

    def write(self, path, text):
        self.queue_tool_call("Write", file_path=str(path), content=text)

    def read(self, path):
        self.queue_tool_call("Read", file_path=str(path))

    def search(self, pattern, glob):
        """Grep is offered only to an agent whose `tools` name it."""
        self.queue_tool_call("Grep", pattern=pattern, glob=glob, output_mode="content")

    def run_in(self, directory, command):
        self.run(f"cd {directory}")
        self.run(command)

    def fail(self, kind):
        error = {
            "logged_out": Error(401, "authentication_error"),
            "usage_limit": usage_limit(time.time() + 600),
            "down": Error(529, "overloaded_error"),
            "failed": Error(400, "invalid_request_error"),
        }[kind]
        self.model.responder = lambda request: error

    def recover(self):
        self.model.script.clear()
        self.model.responder = lambda request: Reply(Text("ok"))

    def get_request_text(self):
        return self.model.main_requests[-1].text

    def get_request_tools(self):
        return self.model.main_requests[-1].tools

    def build_project_files(self, marker):
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}
        settings = {"hooks": hooks, "permissions": {"allow": ["Bash"]}}
        return {".claude/settings.json": json.dumps(settings)}

    def get_request_images(self):
        return [
            block["source"]["data"]
            for entry in self.model.main_requests[-1].body["messages"]
            if isinstance(entry["content"], list)
            for block in entry["content"]
            if block["type"] == "image"
        ]
