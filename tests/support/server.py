"""The real `agentui serve`, in a process and directories of its own.

    @pytest.mark.project("agents: [{id: BOSS}]")
    def test_a_reply_is_kept(server, model):
        model.push(Reply(Text("hello")))
        assert server.wait_for_task(server.send_message("BOSS", "hi"), "ok")["result"] == "hello"

With no project it serves the demo. For several, or for files beside them: `serve(shop=…, blog=…)`.
"""

import contextlib
import json
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import httpx2
import psutil

from agentui.protocol.states import UNFINISHED
from agentui.system.state_directory import StateDirectory
from tests.support.waiting import wait_until

AGENTUI = str(Path(sys.executable).with_name("agentui"))


class Server:
    """`projects` maps each directory's name, and so its slug, to its `project.yaml`, or to
    `{path: text}` for all of its files. `env` is the whole environment, less AGENTUI_HOME.
    """

    def __init__(self, directory, env, projects=None, command=AGENTUI):
        self.directory, self.command = directory, command
        self.home = directory / "state"
        self.env = {**env, "AGENTUI_HOME": str(self.home)}
        self.registry = directory / "registry.yaml"
        self.roots = {name: directory / "projects" / name for name in projects or {}}
        self.slug = next(iter(self.roots), "demo")  # the default project of API calls
        self.root = self.roots.get(self.slug)
        self.port, self.process = 0, None
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in (projects or {}).items():
            files = content if isinstance(content, dict) else {".agentui/project.yaml": content}
            for path, text in files.items():
                (self.roots[name] / path).parent.mkdir(parents=True, exist_ok=True)
                (self.roots[name] / path).write_text(textwrap.dedent(text), "utf-8")
        self.registry.write_text(f"projects: {json.dumps(list(map(str, self.roots.values())))}\n")

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    # The process

    def start(self):
        """Starts the server. After `stop` or `kill`, it reuses the port and state."""
        options = ["--port", str(self.port), "--registry", self.registry, "--no-browser"]
        with (self.directory / "server.log").open("a") as log:
            self.process = psutil.Popen(
                [self.command, "serve", *options],
                env=self.env,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        output_lines = self.process.stdout
        if self.env.get("AGENTUI_LOG_FORMAT") == "json":  # which prints no token
            self.greeting = output_lines.readline()
            output_lines = (
                [StateDirectory(self.home).find_running_server().link] if self.greeting else []
            )
        links = (re.search(r"(http://\S+:(\d+))/#token=(\S+)", line) for line in output_lines)
        link = next(filter(None, links), None)
        assert link, f"The server printed no link:\n{self.log}"
        self.link, self.url, self.port, self.token = link[0], link[1], int(link[2]), link[3]
        self.api = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=30,
            trust_env=False,
            verify=False,  # there is no TLS here, and loading certificates is slow
        )
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            self.process.send_signal(signal_number)
        try:
            return self.process.wait(20)
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                self.process.kill()
            self.process.stdout.close()
            if hasattr(self, "api"):
                self.api.close()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        """Kills the server with SIGKILL and starts it again."""
        self.kill()
        return self.start()

    @property
    def log(self):
        """The server's stderr."""
        return (self.directory / "server.log").read_text(errors="replace")

    def run_cli(self, *arguments, **options):
        """Runs another `agentui` command as the same user."""
        options = {"env": self.env, "cwd": self.root or self.directory, "timeout": 60, **options}
        return subprocess.run([self.command, *arguments], capture_output=True, text=True, **options)

    # The API. These expect success and return the JSON; use `api` for an error response.

    def get(self, path, **params):
        return _parse_response(self.api.get(path, params=params or None))

    def post(self, path, **body):
        return _parse_response(self.api.post(path, json=body))

    def get_agent_path(self, agent, project=None):
        return f"/api/projects/{project or self.slug}/agents/{agent}"

    def send_message(self, agent, message, project=None):
        return self.post(f"{self.get_agent_path(agent, project)}/chat", message=message)

    def get_task(self, task):
        """The current state of a task, given its id or an earlier state."""
        return self.get(f"/api/tasks/{task if isinstance(task, str) else task['id']}")

    def wait_for_task(self, task, state=None):
        """The task, once it is in `state`, or has ended if none is given."""

        def get_task_if_ready():
            current_task = self.get_task(task)
            return (
                current_task["state"] == state or current_task["state"] not in UNFINISHED
            ) and current_task

        current_task = wait_until(get_task_if_ready, 60, explain=lambda: self.get_task(task))
        assert state in (None, current_task["state"]), (
            f"It ended, but not as {state}: {current_task}"
        )
        return current_task

    def wait_for_question(self):
        """The first open question, once there is one."""
        return wait_until(lambda: self.get("/api/questions"))[0]

    @contextlib.contextmanager
    def open_events(self, after=None):
        """The event stream, live from now or replayed from after a `seq`."""
        params = None if after is None else {"after": after}
        with self.api.stream("GET", "/api/events", params=params) as response:
            yield EventStream(response)


class EventStream:
    """The events of a streaming response. `seen` keeps those that were read."""

    def __init__(self, response):
        response.raise_for_status()
        self.seen = []
        self._lines = _iter_lines(response)

    def __iter__(self):
        return self

    def __next__(self):
        line = next(line for line in self._lines if line.startswith(b"data:"))
        self.seen.append(json.loads(line[5:]))
        return self.seen[-1]

    def read_until(self, **fields):
        """Reads up to the next event with these fields, such as `type="task", state="ok"`."""
        for event in self:
            if fields.items() <= event.items():
                return event
        raise AssertionError(f"The stream ended without {fields}")


def _iter_lines(response):
    # `iter_lines` also splits at characters such as U+2028, which JSON does not escape.
    buffer = bytearray()
    for chunk in response.iter_bytes():
        buffer += chunk
        if b"\n" in chunk:
            *complete_lines, buffer = buffer.split(b"\n")
            yield from complete_lines


def _parse_response(response):
    assert response.is_success, f"{response.request.url}: {response.status_code} {response.text}"
    return response.json() if response.content else None
