"""A server in the worst-case state for shutdown."""

import json
import socket
import sys
from contextlib import contextmanager

from tests.support import claude
from tests.support.anthropic import Hold, ModelServer, Reply, Text, ToolUse
from tests.support.processes import list_processes_in
from tests.support.server import Server
from tests.support.waiting import wait_until

# The script and its child, which has a session of its own, ignore every signal that can be ignored.
IGNORE_SIGNALS_SCRIPT = """
import os, signal, time
for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    print("Not listening", flush=True)
time.sleep(600)
"""


@contextmanager
def busy_server(directory, streaming):
    """`streaming` claude processes are in mid-reply, another runs a tool, one CLI ignores
    signals, and the collector for a finished run's trace never responds.

    Yields the server, with an event stream open, and its tasks.
    """

    def respond(request):
        if "Run a tool" in request.last_user_text:
            return Reply(ToolUse("Bash", {"command": "tail -f .agentui/project.yaml"}))
        return Reply(Text("So far "), Hold())

    streaming_agents = [f"A{index}" for index in range(streaming)]
    agents = [{"id": name} for name in streaming_agents]
    agents += [{"id": "TOOL", "allow": ["tail *"]}, {"id": "DEMO", "model": "demo"}]
    agents += [{"id": "DEAF", "model": "deaf", "permission": "full"}]
    with ModelServer(respond) as model, socket.create_server(("127.0.0.1", 0)) as collector:
        env = claude.build_environment(directory / "home", model)
        env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.getsockname()[1]}"
        env["OTEL_EXPORTER_OTLP_TIMEOUT"] = "600"
        server = Server(directory, env, {"shop": json.dumps({"agents": agents})})
        engines = json.dumps(
            {"deaf": {"command": [sys.executable, "-IS", "-c", IGNORE_SIGNALS_SCRIPT]}}
        )
        server.registry.write_text(f"{server.registry.read_text()}engines: {engines}\n")
        with server, server.open_events() as events:
            server.post(f"/api/tasks/{server.send_message('DEMO', 'Go')['id']}/stop")
            tasks = [server.send_message("TOOL", "Run a tool")]
            for name in (*streaming_agents, "DEAF"):
                tasks.append(server.send_message(name, "Go"))
                events.read_until(type="delta", agent=name)
            wait_until(
                lambda: any(process.name() == "tail" for process in list_processes_in(server.root)),
                60,
            )
            yield server, tasks
    del server.env["OTEL_EXPORTER_OTLP_ENDPOINT"]
