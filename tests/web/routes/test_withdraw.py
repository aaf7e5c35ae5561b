"""Withdrawing one message, whatever it waits for."""

import time

import pytest

from tests.support.anthropic import Hold, Reply, Text, usage_limit
from tests.support.waiting import wait_until

pytestmark = pytest.mark.project("agents: [{id: BOSS}]")


@pytest.mark.parametrize("operation", ["stop", "withdraw"])
def test_withdrawing_during_a_usage_limit_leaves_the_other_messages_waiting(
    server, model, operation
):
    model.responder = lambda request: usage_limit(time.time() + 3600)
    first, second, third = (
        server.wait_for_task(server.send_message("BOSS", text), "waiting")
        for text in ("One", "Two", "Three")
    )
    server.post(f"/api/tasks/{second['id']}/{operation}")
    reasons = [server.get_task(task)["reason"] for task in (first, second, third)]
    assert reasons == ["usage_limit", "withdrawn", "usage_limit"]


def test_withdrawing_a_message_that_has_started_stops_nothing(server, model):
    model.push(Reply(Text("Busy"), hold := Hold()))
    task = server.send_message("BOSS", "Go")
    wait_until(lambda: model.main_requests)
    assert server.api.post(f"/api/tasks/{task['id']}/withdraw").status_code == 409
    hold.release()
    assert server.wait_for_task(task, "ok")["result"] == "Busy"
