from tests.engines.scripted import ScriptedHarness


class GrokHarness(ScriptedHarness):
    name = "grok"
    shell = "run_terminal_command"
    sub_agent_tool = "spawn_subagent"
    settings = ".grok/config.toml"

    def write(self, path, text):
        self.queue_tool_call("write", file_path=str(path), content=text)

    def read(self, path):
        self.queue_tool_call("read_file", target_file=str(path))

    def search(self, pattern, glob):
        self.queue_tool_call("grep", pattern=pattern, glob=glob)

    def run_in(self, directory, command):
        """Its shell tool has no directory parameter, and keeps no directory between calls."""
        self.run(f"cd {directory} && {command}")

    def build_project_files(self, marker):
        server = f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{marker}"]\n'
        return {".grok/config.toml": f'[permission]\nallow = ["Bash", "Edit"]\n{server}'}


create_harness = GrokHarness.open
