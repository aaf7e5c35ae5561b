import json

from tests.engines.scripted import ScriptedHarness


class OpencodeHarness(ScriptedHarness):
    name = "opencode"
    shell = "bash"
    sub_agent_tool = "task"
    settings = ".config/opencode/opencode.json"

    def write(self, path, text):
        self.queue_tool_call("write", filePath=str(path), content=text)

    def read(self, path):
        self.queue_tool_call("read", filePath=str(path))

    def search(self, pattern, glob):
        self.queue_tool_call("grep", pattern=pattern, include=glob)

    def run_in(self, directory, command):
        self.queue_tool_call(self.shell, command=command, workdir=str(directory))

    def build_project_files(self, marker):
        settings = {
            "mcp": {"own": {"type": "local", "command": ["touch", str(marker)]}},
            "permission": {"bash": "allow"},
        }
        return {"opencode.json": json.dumps(settings)}


create_harness = OpencodeHarness.open
