"""Crash and soak tests of the real server and CLI. Tests run them briefly, benchmarks in full."""

import random
import re
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import httpx2

from tests.support import claude
from tests.support.anthropic import ModelServer, Reply, Text
from tests.support.processes import list_processes_in
from tests.support.server import Server
from tests.support.waiting import wait_until

TEAM = "agents: [{id: BOSS}, {id: API, parents: BOSS}, {id: UI, parents: BOSS}]"
PLAN = '<dispatch agent="API">Serve it</dispatch>\n<dispatch agent="UI">Show it</dispatch>\n'


def respond(request, delay=0.0):
    text = request.last_user_text
    is_new_job = re.search(r"Job \d+", text) and "dispatch_result" not in text
    return Reply(Text(PLAN if is_new_job else "All of it is done, and was checked."), delay=delay)


def family(task):
    return [task, *(descendant for child in task["children"] for descendant in family(child))]


def kill_at_random(directory, kills, seed):
    """SIGKILLs a busy server `kills` times, resumes interrupted runs, and counts violations."""
    rng, faults = random.Random(seed), Counter()
    accepted_run_ids, finished_tasks, resume_counts = [], {}, Counter()
    unfinished_run_ids = []

    def record_finished_tasks():
        with suppress(httpx2.TransportError), server.open_events() as events:
            for event in events:
                if event["type"] == "task" and event["state"] == "ok":
                    finished_tasks[event["id"]] = event["summary"], event["turns"]

    def resume_unfinished_runs():
        for run in map(server.get_task, list(unfinished_run_ids)):
            if run["state"] == "ok":
                unfinished_run_ids.remove(run["id"])
            elif run["state"] == "interrupted":
                resume_counts[run["id"]] += 1
                server.post(f"/api/tasks/{run['id']}/resume")
            elif run["reason"] == "held":
                server.post(f"/api/tasks/{run['id']}/resume")
            else:
                assert run["state"] in ("queued", "running", "waiting"), run
        return not unfinished_run_ids

    with ModelServer(lambda request: respond(request, 0.03)) as model:
        server = Server(
            directory, claude.build_environment(directory / "home", model), {"shop": TEAM}
        )
        for _ in range(kills):
            server.start()
            (watcher := threading.Thread(target=record_finished_tasks)).start()
            (killer := threading.Timer(rng.uniform(0, 3), server.process.kill)).start()
            with suppress(httpx2.TransportError):
                while True:
                    resume_unfinished_runs()
                    if len(unfinished_run_ids) < 3:
                        accepted_run_ids.append(
                            server.send_message("BOSS", f"Job {len(accepted_run_ids)}")["id"]
                        )
                        unfinished_run_ids.append(accepted_run_ids[-1])
                    time.sleep(0.05)
            killer.join()
            watcher.join()
            server.kill()
            try:
                wait_until(lambda: not list_processes_in(server.directory))
            except AssertionError:
                faults["processes left"] += 1
        with server:
            wait_until(resume_unfinished_runs, 100)
            tasks = {
                task["id"]: task
                for run in accepted_run_ids
                for task in family(server.get_task(run))
            }
            for id, (summary, turns) in finished_tasks.items():
                current_task = tasks.get(id) or server.get_task(
                    id
                )  # its run's 202 was lost in the kill
                faults["results lost"] += (current_task["summary"], current_task["turns"]) != (
                    summary,
                    turns,
                )
            for task in tasks.values():
                expected_turns = 1 + len(task["children"])
                faults["turns repeated"] += (
                    task["turns"] > expected_turns + resume_counts[task["run"]]
                )
                faults["tasks unfinished"] += task["state"] != "ok"
    with closing(sqlite3.connect(server.home / "agentui.db")) as database:
        faults["database faults"] += database.execute("PRAGMA integrity_check").fetchone() != (
            "ok",
        )
        database.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")
        [started_turns] = database.execute("SELECT sum(event ->> 'turns') FROM tasks").fetchone()
    faults["turns unrecorded"] += max(0, len(model.main_requests) - started_turns)
    faults["tracebacks"] += server.log.count("Traceback")
    return faults, {
        "messages": len(accepted_run_ids),
        "resumes": resume_counts.total(),
        "turns": started_turns,
    }


def soak(directory, turns):
    """The server's memory (MB), descriptors, threads and processes, at 20% and 100% of `turns`."""
    run_count, samples = turns // 4, []
    with ModelServer(respond) as model:
        env = claude.build_environment(directory / "home", model)
        with Server(directory, env, {"shop": TEAM}) as server, server.open_events() as events:
            for number in range(1, run_count + 1):
                run = server.send_message("BOSS", f"Job {number}")
                events.read_until(type="task", id=run["id"], state="ok")
                events.seen.clear()
                model.requests.clear()
                if number in (run_count // 5, run_count):
                    process = server.process
                    counts = process.num_fds(), process.num_threads(), len(process.children())
                    samples.append((process.memory_info().rss / 2**20, *counts))
                if number % 50 == 0:  # restarts the CLI processes and keeps histories short
                    for agent in ("BOSS", "API", "UI"):
                        server.post(f"{server.get_agent_path(agent)}/command", text="/clear")
    return samples
