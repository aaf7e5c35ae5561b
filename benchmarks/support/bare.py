"""The baseline: the pinned claude CLI on plain pipes, with no server."""

import json
import subprocess
import time

_BASE_COMMAND = [
    *("claude", "-p", "--verbose", "--include-partial-messages"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
    *("--permission-prompt-tool", "stdio"),
]
# Linux divides CPU time among sessions, and each of the server's CLIs has its own.
POPEN_OPTIONS = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}


class BareClaude:
    """`tools` keeps its requests as small as those of the server's CLIs."""

    def __init__(self, env, cwd, tools=None, resume=None):
        options = [
            *(["--tools", ",".join(tools)] if tools else []),
            *(["--resume", resume] if resume else []),
        ]
        self.process = subprocess.Popen(
            [*_BASE_COMMAND, *options], env=env, cwd=cwd, **POPEN_OPTIONS
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()

    def send_message(self, text):
        message = {"role": "user", "content": text}
        line = json.dumps({"type": "user", "client_composed": True, "message": message})
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def read_result(self):
        result = next(
            event for event in map(json.loads, self.process.stdout) if event["type"] == "result"
        )
        assert not result["is_error"], result
        return result

    def run_turn(self, text):
        self.send_message(text)
        return self.read_result()

    def time_first_delta(self, text):
        """Run a complete turn, and return the `perf_counter` timestamp of its first delta."""
        self.send_message(text)
        next(line for line in self.process.stdout if b'"text_delta"' in line)
        timestamp = time.perf_counter()
        self.read_result()
        return timestamp
