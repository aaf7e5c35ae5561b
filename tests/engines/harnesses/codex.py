from tests.engines.scripted import ScriptedHarness


class CodexHarness(ScriptedHarness):
    name = "codex"
    sub_agent_tool = "multi_agent_v1"
    settings = ".codex/config.toml"

    def run(self, command):
        self.queue_tool_call("exec_command", cmd=command, login=False)

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"
        self.run(f"apply_patch <<'EOF'\n{patch}\nEOF")

    def read(self, path):
        self.run(f"cat {path}")

    def search(self, pattern, glob):
        self.run(f"grep -r --include='{glob}' {pattern} .")

    def run_in(self, directory, command):
        self.queue_tool_call("exec_command", cmd=command, workdir=str(directory), login=False)

    def build_project_files(self, marker):
        server = f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{marker}"]\n'
        return {".codex/config.toml": f'approval_policy = "never"\n{server}'}


create_harness = CodexHarness.open
