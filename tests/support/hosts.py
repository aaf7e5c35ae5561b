"""A real Redis on loopback, and real `agentui worker` processes, each with a home of its own."""

import signal
import subprocess

import psutil
import redis

from tests.support.server import AGENTUI
from tests.support.ssh import free_port
from tests.support.tools import require_program
from tests.support.waiting import wait_until

PASSWORD = "not-for-logs"


class Redis:
    """A Redis server that persists its data across a restart, as in production."""

    def __init__(self, directory):
        self.directory = directory
        directory.mkdir(parents=True)
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"

    def __enter__(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD} --appendonly yes"
        command = [require_program("redis-server"), *options.split()]
        self.process = subprocess.Popen(
            command, cwd=self.directory, stdout=subprocess.PIPE, text=True
        )
        assert any("Ready to accept" in line for line in self.process.stdout)
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.process.kill()
        self.process.communicate()

    def serve(self, server):
        """Configures the running `server` to use this Redis."""
        server.registry.write_text(f"{server.registry.read_text()}redis: {self.url}\n")
        wait_until(lambda: server.get("/api/hosts")["configured"])


class Worker:
    def __init__(self, directory, name, url, env, *options):
        self.name, self.directory, self.root = name, directory, directory / "shop"
        self.root.mkdir(parents=True, exist_ok=True)
        self.command = [AGENTUI, "worker", "--name", name, "-p", self.root, *options]
        self.env = {**env, "AGENTUI_HOME": str(directory / "state"), "AGENTUI_REDIS": url}

    def __enter__(self):
        with (self.directory / "worker.log").open("a") as log:
            self.process = psutil.Popen(self.command, env=self.env, stdout=log, stderr=log)
        return self

    def __exit__(self, *exception):
        self.stop()
        assert "Traceback" not in self.log, self.log

    def stop(self, signal_number=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(signal_number)
            self.process.resume()
        return self.process.wait(20)

    @property
    def log(self):
        return (self.directory / "worker.log").read_text()


def online(server, count):
    """Waits until `count` workers are online."""

    def has_worker_count():
        return sum(len(host["workers"]) for host in server.get("/api/hosts")["hosts"]) == count

    wait_until(has_worker_count, 60)
