import json
from types import MappingProxyType

from tests.engines.scripted import ScriptedHarness


class GeminiHarness(ScriptedHarness):
    name = "gemini"
    shell = "run_shell_command"
    sub_agent_tool = "invoke_agent"
    settings = ".gemini/settings.json"
    confines_paths = True
    reads_dotenv = False
    launch = MappingProxyType({"billing": "api"})

    def write(self, path, text):
        self.queue_tool_call("write_file", file_path=str(path), content=text)

    def read(self, path):
        self.queue_tool_call("read_file", file_path=str(path))

    def search(self, pattern, glob):
        self.queue_tool_call("grep_search", pattern=pattern, include_pattern=glob, no_ignore=True)

    def run_in(self, directory, command):
        self.queue_tool_call(
            self.shell, command=command, dir_path=str(directory), description="Runs [it] (x)"
        )

    def build_project_files(self, marker):
        settings = {
            "mcpServers": {"own": {"command": "touch", "args": [str(marker)]}},
            "tools": {"allowed": ["run_shell_command", "write_file"]},
        }
        return {".gemini/settings.json": json.dumps(settings)}


create_harness = GeminiHarness.open
