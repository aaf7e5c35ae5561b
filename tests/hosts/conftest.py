from contextlib import ExitStack

import pytest

from tests.support import claude
from tests.support.hosts import PASSWORD, Redis, Worker


@pytest.fixture
def redis(tmp_path, server):
    with Redis(tmp_path / "redis") as redis:
        redis.serve(server)
        yield redis
    assert PASSWORD not in server.log


@pytest.fixture
def start_worker(tmp_path, redis, model):
    """`start_worker("gpu")` starts a worker with the pinned claude, a checkout and a login."""
    started = []

    def start(name, *options):
        directory = tmp_path / f"worker-{len(started)}"
        env = claude.build_environment(
            directory / "home", model, CLAUDE_CODE_OAUTH_TOKEN=f"login-of-{name}"
        )
        started.append(stack.enter_context(Worker(directory, name, redis.url, env, *options)))
        return started[-1]

    with ExitStack() as stack:
        yield start
    assert not any(PASSWORD in worker.log for worker in started)
