"""The built-in agent: a warm turn, a search, and what it costs a server that does not use it."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import time

lazy import anthropic
lazy import openai

from agentui import Agent
from agentui.engines.api.engine import NAMES
from agentui.tools import search
from agentui.tools.context import ToolContext
from benchmarks.support.rows import Row, format_value
from tests.engines.api.harness import KEY, create_harness
from tests.support.server import Server

TURN_COUNT = 30
FILE_COUNT = 50_000
LAUNCH_COUNT = 5
LIBRARIES = {"pydantic_ai", "openai", "anthropic", "groq", "pypdf", "markdownify", "bs4"}


def run(directory):
    for protocol in ("openai", "anthropic"):
        with create_harness(protocol, directory / "home") as harness:
            measured, bare = asyncio.run(measure_turns(harness, directory))
        baseline = f"{format_value(bare, 'ms')}: the same request by the provider's own client"
        label = f"Added to a warm turn on {protocol}, median"
        yield Row(label, measured - bare, "ms", at_most=20, baseline=baseline)
    yield measure_grep(directory / "tree")
    yield from measure_unused_overhead(directory)


async def measure_turns(harness, directory):
    measured, bare = [], []
    client_class = anthropic.AsyncAnthropic if harness.name == "anthropic" else openai.AsyncOpenAI
    client = client_class(base_url=harness.model.url, api_key=KEY)
    endpoint = client.beta.messages if harness.name == "anthropic" else client.chat.completions
    async with client, Agent(root=directory, environ=harness.environ) as agent:
        for _ in range(TURN_COUNT):
            start = time.perf_counter()
            await agent.chat("Hello")
            measured.append(time.perf_counter() - start)
            start = time.perf_counter()
            async for _chunk in await endpoint.create(**harness.model.requests[-1].body):
                pass
            bare.append(time.perf_counter() - start)
    return statistics.median(measured) * 1000, statistics.median(bare) * 1000


def measure_grep(root_directory):
    for index in range(FILE_COUNT):
        if not index % 200:
            (subdirectory := root_directory / str(index)).mkdir(parents=True)
        (subdirectory / f"{index}.py").write_text(f"value_{index} = 1\n" * 20)
    context = ToolContext(root=root_directory, cwd=root_directory, environ=os.environ)
    measured, bare = [], []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(
            ["rg", "value_4242 ", "."], cwd=root_directory, capture_output=True, check=True
        )
        bare.append(time.perf_counter() - start)
        start = time.perf_counter()
        assert "4242.py" in asyncio.run(search.grep(context, "value_4242 "))
        measured.append(time.perf_counter() - start)
    label, baseline = (
        f"Grep, {FILE_COUNT:,} files, median",
        f"{format_value(statistics.median(bare), 's')}: rg",
    )
    return Row(label, statistics.median(measured), "s", at_most=1, baseline=baseline)


def measure_unused_overhead(directory):
    """Compare a server with idle API agents and API keys against a server with neither."""
    base_env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    env_with_keys = base_env | {f"{name.upper()}_API_KEY": KEY for name in NAMES}
    api_server = build_server(NAMES, directory / "ours", env_with_keys)
    baseline_server = build_server(["demo"] * len(NAMES), directory / "other", base_env)
    api_samples, baseline_samples = zip(
        *[
            (measure_idle_cost(api_server), measure_idle_cost(baseline_server))
            for _ in range(LAUNCH_COUNT)
        ],
        strict=True,
    )
    for index, (label, unit) in enumerate([("start, CPU time", "s"), ("memory", "MB")]):
        measured, bare = (
            min(sample[index] for sample in samples) for samples in (api_samples, baseline_samples)
        )
        baseline = f"{format_value(bare, unit)}: the same team on another engine"
        label = f"Unused: {label}, over the baseline"
        yield Row(label, measured / bare, "x", at_most=(1.15, 1.02)[index], baseline=baseline)

    api_server.env["PYTHONPROFILEIMPORTTIME"] = "1"
    with api_server:
        api_server.get("/api/engines")
    loaded_modules = set(re.findall(r"\| +([\w.]+)$", api_server.log, re.MULTILINE))
    assert "fastapi" in loaded_modules
    yield Row("Unused: its libraries that are loaded", len(loaded_modules & LIBRARIES), at_most=0)


def build_server(engines, directory, env):
    agents = [{"id": f"A{index}", "model": name} for index, name in enumerate(engines)]
    return Server(directory, env, {"shop": json.dumps({"agents": agents})})


def measure_idle_cost(server):
    with server:
        server.get("/api/projects/shop")
        cpu_times = server.process.cpu_times()
        return cpu_times.user + cpu_times.system, server.process.memory_info().rss / 1e6
