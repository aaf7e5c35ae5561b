"""What the server adds to a warm turn on each real CLI, and how soon a failover starts.

The server's CLI and a bare one are interleaved, so that both have the same load and history length.
A failover is timed from the usage-limit error to the first request of the cold-started fallback.
"""

import json
import statistics
import time

from benchmarks.support.bare import BareClaude
from benchmarks.support.bare_rpc import COMMANDS, BareRpc
from benchmarks.support.rows import Row, format_value
from tests.support import anthropic, claude, clis, openai
from tests.support.server import EventStream, Server

WARM_UP_ROUNDS, ROUNDS = 4, 21


def run(directory):
    for engine in ("claude", *COMMANDS):
        with anthropic.ModelServer() as anthropic_model, openai.ModelServer() as openai_model:
            yield from measure_engine(directory / engine, engine, anthropic_model, openai_model)


def measure_engine(directory, engine, anthropic_model, openai_model):
    home, fallback = directory / "home", "codex" if engine == "claude" else "claude"
    env = claude.build_environment(home, anthropic_model)
    env |= getattr(clis, "codex" if engine == "claude" else engine)(home, openai_model)
    billing = "api" if engine == "gemini" else "subscription"
    agent = {"id": "A", "model": engine, "fallback": [fallback], "billing": billing}
    with Server(directory, env, {"shop": json.dumps({"agents": [agent]})}) as server:
        time_first_delta(server, engine)
        if engine == "claude":
            bare = BareClaude(env, server.root, anthropic_model.main_requests[0].tools)
        else:
            bare = BareRpc(engine, env, server.root)
        with bare:
            server_ms, bare_ms = measure_interleaved_medians(
                lambda: time_first_delta(server, engine), lambda: bare.time_first_delta("Go")
            )
        baseline = f"{format_value(bare_ms, 'ms')}: the bare CLI, median of {ROUNDS}"
        yield Row(
            f"{engine}: added to a first delta",
            server_ms - bare_ms,
            "ms",
            at_most=15,
            baseline=baseline,
        )

        timestamps = {}
        anthropic_model.responder = build_responder(
            timestamps, engine == "claude", *ANTHROPIC_REPLIES
        )
        openai_model.responder = build_responder(timestamps, engine != "claude", *OPENAI_REPLIES)
        openai_model.headers = {"retry-after": "3600"} if engine == "opencode" else {}
        time_first_delta(server, fallback)
        elapsed_ms = (timestamps["requested"] - timestamps["rejected"]) * 1000

        start = time.perf_counter()
        cold_cli = (
            BareClaude(env, server.root)
            if fallback == "claude"
            else BareRpc(fallback, env, server.root)
        )
        with cold_cli:
            cold_cli.time_first_delta("Go")
        cold_start_ms = (timestamps["requested"] - start) * 1000
        baseline = f"{format_value(cold_start_ms, 'ms')}: starting a bare {fallback}"
        yield Row(
            f"{engine}: failover to {fallback}", elapsed_ms, "ms", at_most=1000, baseline=baseline
        )


ANTHROPIC_REPLIES = anthropic.usage_limit(time.time() + 3600), anthropic.Reply(anthropic.Text("ok"))
OPENAI_REPLIES = openai.Reply(failure="usage_limit"), openai.Reply("ok")


def build_responder(timestamps, is_rate_limited, limit_error, reply):
    def respond(request):
        if is_rate_limited:
            timestamps.setdefault("rejected", time.perf_counter())
            return limit_error
        timestamps["requested"] = time.perf_counter()
        return reply

    return respond


def measure_interleaved_medians(*variants):
    """Return the median latency in milliseconds of each of `variants`.

    Each variant runs one turn and returns the timestamp of its first delta.
    """
    durations = [[] for _ in variants]
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        for run_variant, samples in zip(variants, durations, strict=True):
            time.sleep(0.1)  # a CLI continues to write its transcript after its result
            start = time.perf_counter()
            samples.append((run_variant() - start) * 1000)
    return [statistics.median(samples[WARM_UP_ROUNDS:]) for samples in durations]


def time_first_delta(server, engine):
    """Run a turn, which must succeed on `engine`, and return the timestamp of its first delta."""
    with server.api.stream(
        "POST",
        f"{server.get_agent_path('A')}/chat",
        json={"message": "Go"},
        headers={"Accept": "text/event-stream"},
    ) as response:
        events = EventStream(response)
        next(
            event
            for event in events
            if event["type"] == "delta" or event.get("role") == "assistant"
        )
        timestamp = time.perf_counter()
        assert events.read_until(type="task", state="ok")["engine"] == engine
    return timestamp
