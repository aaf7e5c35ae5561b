"""The baseline for codex and the ACP agents: the pinned CLI on plain pipes, with no server."""

import json
import subprocess
import time

from benchmarks.support.bare import POPEN_OPTIONS

COMMANDS = {
    "codex": "codex app-server",
    "grok": "grok agent --no-leader stdio",
    "gemini": "gemini --acp",
    "opencode": "opencode acp --hostname=127.0.0.1 --port=0",
}
# These disable work in the bare CLI that the server also disables in its CLIs.
ENV_OVERRIDES = {"GROK_TURN_SUMMARY": "0", "GEMINI_CLI_NO_RELAUNCH": "true"}


class BareRpc:
    def __init__(self, engine, env, cwd):
        self.process = subprocess.Popen(
            COMMANDS[engine].split(),
            env=env | ENV_OVERRIDES,
            cwd=cwd,
            stderr=subprocess.DEVNULL,
            **POPEN_OPTIONS,
        )
        self.messages = map(json.loads, self.process.stdout)
        self.thread_id = self.session_id = None
        if engine == "codex":
            self.call("initialize", clientInfo={"name": "bare", "version": "1"})
            self.thread_id = self.call("thread/start", cwd=str(cwd))["thread"]["id"]
        else:
            self.call("initialize", protocolVersion=1, clientCapabilities={})
            self.session_id = self.call("session/new", cwd=str(cwd), mcpServers=[])["sessionId"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.communicate()

    def send_request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def read_result(self):
        return next(message for message in self.messages if message.get("id") == 1)["result"]

    def call(self, method, **params):
        self.send_request(method, **params)
        return self.read_result()

    def time_first_delta(self, text):
        """Run a complete turn, and return the `perf_counter` timestamp of its first delta."""
        content = [{"type": "text", "text": text}]
        if self.thread_id:
            self.send_request("turn/start", threadId=self.thread_id, input=content)
            self._read_until("item/agentMessage/delta")
            timestamp = time.perf_counter()
            self._read_until("turn/completed")
        else:
            self.send_request("session/prompt", sessionId=self.session_id, prompt=content)
            self._read_until("agent_message_chunk")
            timestamp = time.perf_counter()
            self.read_result()
        return timestamp

    def _read_until(self, message_type):
        for message in self.messages:
            update = message.get("params", {}).get("update", {})
            if message_type in (message.get("method"), update.get("sessionUpdate")):
                return
        raise AssertionError(f"The CLI's output ended without {message_type}")
