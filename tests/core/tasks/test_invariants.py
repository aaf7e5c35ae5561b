"""Random graphs, replies, failures, waits, edits, stops and restarts, checked against the log."""

import asyncio
import contextlib
import json
import random
import re
import time
from collections import Counter

import pytest
from hypothesis import settings

from agentui.core.chat import slash_commands
from agentui.core.tasks.queue import needs_slot
from agentui.protocol.codec import decode_event
from agentui.protocol.errors import Refusal
from agentui.protocol.events import Answer, Question, Withdrawn
from agentui.protocol.records import RunOptions
from agentui.protocol.states import UNFINISHED
from agentui.protocol.turns import Cancel, MessageEnded, Steer, Steered, TurnOutcome
from agentui.store import records
from tests.support.clock import Clock
from tests.support.fake_engine import AppHarness, format_dispatch

NAMES = "ABCDE"
HOUR = 3600


def project(chance):
    agents = [
        {
            "id": name,
            "model": chance.choice(["claude", "codex"]),
            "fallback": chance.choice([[], ["codex"]]),
            "parallel": chance.choice([1, 1, 2]),
            "conversation": chance.choice(["keep", "keep", "keep", "per_run"]),
            "parents": [other for other in NAMES if other != name and chance.random() < 0.7],
        }
        for name in NAMES
    ]
    switches = {key: chance.random() < 0.5 for key in ("questions_first", "auto_resume")}
    limits = {"max_workers": chance.randint(1, 3), "max_rounds": 3, "max_tasks": 20}
    limits["stall_timeout"] = "1000d"  # turns stay silent while hours pass
    return limits | switches | {"agents": agents}


class RandomScenario:
    def __init__(self, team, chance, settings, clock):
        self.team, self.chance, self.settings = team, chance, settings
        self.runs, self.words, self.read = [], 0, Counter()
        self.user_messages, self.engine_input = (
            {},
            "",
        )  # the user's messages, by task; all that engines were given
        self.stopping, self.plans = [], {}
        self.clock = clock

    def word(self, kind):
        """Each is unique, so that its readings can be counted."""
        self.words += 1
        return f"{kind}-{self.words}."

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    async def tasks(self):
        await self.team.app.store.commit()
        database = self.team.app.store.database
        return [task for run in self.runs for task in await records.list_subtree(database, run)]

    async def step(self):
        running = await self.team.wait_for_turns()
        weights = {
            self.send: 7,
            self.run_user_action: 20,
            self.answer: 5,
            self.play: 65 if running else 0,
        }
        weights |= {self.restart: 3, self.advance_clock: 3, self.edit: 2}
        with contextlib.suppress(Refusal):
            await (self.pick(weights) if self.runs else self.send)()

    # User actions

    async def send(self):
        options = {key: self.chance.random() < 0.2 for key in ("unattended", "fresh")}
        options["timeout"] = self.chance.choice([None, None, None, HOUR])
        text = self.word("message")
        agent = self.chance.choice(
            [*NAMES, *[turn.agent for turn in self.team.list_running_turns()] * 3]
        )
        self.runs.append(self.team.submit_task(agent, text, options=RunOptions(**options)))
        self.user_messages[text] = self.runs[-1]

    async def run_user_action(self):
        tasks, controls = await self.tasks(), self.team.task_service
        task = self.chance.choice(tasks + [item for item in tasks if item.state in UNFINISHED] * 3)

        async def steer(id):
            text = self.word("steer")
            await controls.steer_task(id, text)
            self.user_messages[text] = id

        async def clear(_):
            project = self.team.app.catalog.get_project("shop")
            agent = project.get_agent(task.agent)
            await self.team.app.slash_commands.run_command(
                slash_commands.CommandContext(project, agent, "/clear")
            )

        async def stop(id):
            whole = self.chance.random() < 0.5
            work = controls.stop_agent("shop", task.agent) if whole else controls.stop_task(id)
            self.stopping.append(act := asyncio.create_task(work))
            await self.team.wait_until(lambda: act.done() or self.held_up())

        acts = [stop, stop, steer, clear, controls.send_now, *[controls.resume_task] * 3]
        acts += [lambda id: controls.dispatch_on_behalf(id, "B", "too")]
        await self.chance.choice(acts)(task.id)

    def held_up(self):
        """Stop returns only once its turns have ended, and a stubborn one has yet to."""
        return any(
            turn.ignores_cancel and Cancel() in turn.commands
            for turn in self.team.list_running_turns()
        )

    async def answer(self):
        if questions := self.team.app.questions.list_questions():
            answer = Answer(allow=self.chance.random() < 0.7)
            await self.team.app.answers.answer_question(self.chance.choice(questions).id, answer)

    async def edit(self, how=None):
        how = how or self.chance.choice(["mend", "mend", "break", "unlist", "remove"])
        agents = [
            agent | {"parents": [item for item in agent["parents"] if item != "E"]}
            for agent in self.settings["agents"][:-1]
        ]
        text = json.dumps(self.settings | ({"agents": agents} if how == "remove" else {}))
        catalog = self.team.app.catalog
        (self.team.root / ".agentui/project.yaml").write_text("[" if how == "break" else text)
        catalog.registry_file.write_text("projects: []" if how == "unlist" else "projects: [shop]")
        async with catalog.lock:
            await catalog.reload()

    # The world

    async def restart(self):
        for act in self.stopping:
            act.cancel()
        await asyncio.gather(*self.stopping, return_exceptions=True)
        self.stopping = []
        await self.team.restart()

    async def advance_clock(self):
        def overdue(task):
            ends = [task.attempt.deadline, None if task.wait_needs_approval else task.until]
            return not task.end_state and any(end and end < time.time() for end in ends)

        self.clock.skip(8 * HOUR)
        live = self.team.app.active_tasks.tasks
        await self.team.wait_until(lambda: not any(map(overdue, live.values())))

    # The engines

    async def play(self):
        chance, turn = self.chance, self.chance.choice(self.team.list_running_turns())
        turn.ignores_cancel = turn.ignores_cancel or chance.random() < 0.1
        failure = chance.choice(["failed", "failed", "down", "lost_session", "crashed", "cut_off"])
        resets = time.time() + chance.choice([1, 7]) * HOUR
        question = Question(id=self.word("question"), kind="approval", title="May I?")
        may_ask = "<questions>" in turn.prompt
        moves = {
            lambda: turn.emit_text(self.plan(turn)): 30,
            lambda: turn.emit(Withdrawn()): 5,
            lambda: turn.emit(MessageEnded()): 3,
            lambda: turn.emit(question): 2,
            lambda: turn.emit_text("<blocked>why</blocked>"): 2,
            lambda: self.finish(turn, "<questions>Which?</questions>"): 25 * may_ask,
            lambda: turn.fail(failure): 9,
            lambda: turn.fail("usage_limit", resets=resets): 3,
            lambda: self.finish(turn): 30,
        }
        self.pick(moves)()

    def plan(self, turn):
        """Up to three dispatches, mostly sound; or the turn's last ones again, as in a replay."""
        chance, text, ids = self.chance, "", []
        if turn in self.plans and chance.random() < 0.3:
            return self.plans[turn]
        workers = [item["id"] for item in self.settings["agents"] if turn.agent in item["parents"]]
        for _ in range(chance.randint(1, 3)):
            more = {"id": self.word("id"), "after": " ".join(ids)}
            more |= chance.choice([{}] * 6 + [{"timeout": "1h"}, {"continues": "a"}, {"id": "a"}])
            more = {key: value for key, value in more.items() if chance.random() < 0.8}
            ids += [more["id"]] if "id" in more else []
            text += format_dispatch(chance.choice([*workers * 6, *NAMES, "X"]), **more)
        self.plans[turn] = text
        return text

    def finish(self, turn, more=""):
        if Cancel() in turn.commands and self.chance.random() < 0.5:
            turn.outcome.set_result(TurnOutcome("cancelled"))
            return
        fresh = turn.prompt.split("</recap>")[-1]
        fresh = re.sub(
            r"(?s)The tasks that this one comes after.*?</dispatch_result>(\n\n|$)", "", fresh
        )
        self.read.update(re.findall(r'status="ok"[^<]*?(answer-\d+)\b', re.sub("&lt;", "", fresh)))
        for steer in turn.commands:
            if isinstance(steer, Steer) and self.chance.random() < 0.5:
                self.engine_input += steer.text
                turn.accept().emit(Steered(steer.id))
        turn.end(self.word("answer") + more)

    # The invariants

    async def check(self):
        team = self.team
        running, tasks = await team.wait_for_turns(), {task.id: task for task in await self.tasks()}
        live = [task for task in tasks.values() if task.state in UNFINISHED]
        assert {task.id for task in live} == team.app.active_tasks.tasks.keys()
        busy = [task for task in live if task.state == "running"]
        assert sorted(task.conversation for task in busy) == sorted(
            {turn.launch.conversation for turn in running}
        )
        slots = self.settings["max_workers"] - sum(map(needs_slot, busy))
        assert slots >= 0
        asking = {
            question.task for question in team.app.questions.list_questions() if question.task
        }
        assert asking <= {task.id for task in live}
        for task in tasks.values():
            out = [item for item in live if item.parent == task.id]
            assert task.state in UNFINISHED or not out
            assert not task.turns or all(tasks[id].turns for id in task.after)
            if task.state == "waiting":
                assert {
                    "workers": out,
                    "prerequisites": any(tasks[id] in live for id in task.after),
                    "answers": task.id in asking,
                    "usage_limit": task.id in asking or (task.until or 0) > time.time(),
                }[task.reason]
            elif task.state == "queued" and task.reason != "held":
                behind = any(other.agent == task.agent for other in busy)
                unknown = not team.app.catalog.find_last_valid("shop")
                assert behind or unknown or (needs_slot(task) and not slots)
            link = task
            while task.state != "rejected" and (link := tasks.get(link.parent)):
                assert link.agent != task.agent
        for agent in self.settings["agents"]:
            own = [task for task in live if task.agent == agent["id"] and task.reason != "held"]
            states = [task.state for task in own]
            assert states.count("running") <= agent["parallel"]
            due = ["needs-you"] * any(task.id in asking for task in own)
            due += [state for state in ("running", "queued", "waiting") if state in states]
            assert team.get_agent_state(agent["id"]).status in (
                due[:1] or ["idle", "ok", "error", "stopped"]
            )

    async def drain(self):
        """With engines that work and a user who approves everything, every task ends."""
        team = self.team
        for _ in range(500):
            if running := await team.wait_for_turns():
                self.finish(running[0])
            elif questions := team.app.questions.list_questions():
                await team.app.answers.answer_question(questions[0].id, Answer())
            elif any(task.until for task in team.app.active_tasks.tasks.values()):
                await self.advance_clock()
            else:
                return
        raise AssertionError("The work never ends.")

    async def check_final_state(self):
        team, database = self.team, self.team.app.store.database
        await self.edit("mend")
        await self.drain()
        names = [agent.id for agent in team.app.catalog.get_project("shop").agents]
        for name in names:  # a last message collects what stopped tasks left behind
            team.submit_task(name)
        await self.drain()
        await asyncio.gather(*self.stopping)

        tasks = {task.id: task for task in await self.tasks()}
        assert all(task.state not in UNFINISHED or task.reason == "held" for task in tasks.values())
        engine_input = self.engine_input + "".join(turn.prompt for turn in team.turns)
        assert all(
            text in engine_input
            for text, id in self.user_messages.items()
            if tasks[id].state == "ok"
        )

        undelivered = dict(await database.fetch_rows("SELECT child, conversation FROM deliveries"))
        assert not {*undelivered.values()} & {
            team.get_agent_state(name).conversation for name in names
        }
        assert all(tasks[tasks[id].parent].state != "ok" for id in undelivered)
        for task in tasks.values():
            if task.parent and task.state == "ok":
                answer = re.findall(r"answer-\d+", task.result)[-1]
                assert self.read[answer] == (task.id not in undelivered)
        assert max(self.read.values(), default=1) == 1

        assert await records.list_drafts(database) == []
        log = [decode_event(row[0]) for row in await database.fetch_rows("SELECT data FROM events")]
        notified = {event.id: event.state for event in log if event.type == "task"}
        assert all(notified[task.id] == task.state for task in tasks.values())


@pytest.mark.parametrize("seed", range(settings().max_examples // 8))  # more under `explore`
async def test_the_invariants_hold_whatever_happens(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    drawn = project(chance)
    team = AppHarness(tmp_path, json.dumps(drawn))
    scenario = RandomScenario(team, chance, drawn, Clock(team, monkeypatch))
    async with scenario.team:
        for _ in range(90):
            await scenario.step()
            await scenario.check()
        await scenario.check_final_state()
