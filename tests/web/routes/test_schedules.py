import json

import pytest

from tests.support.anthropic import Reply, Text
from tests.support.waiting import wait_until


@pytest.mark.project("agents: [{id: BOSS}]")
def test_a_schedule_made_before_a_sigkill_fires_once(server, model):
    model.push(Reply(Text("done")))
    server.post("/api/projects/shop/schedules", agent="BOSS", prompt="Go", **{"in": "2s"})
    server.restart()
    wait_until(lambda: server.get("/api/schedules")[0]["state"] == "done", 60)
    [schedule] = json.loads(server.run_cli("schedule", "list", "--json").stdout)
    [run] = server.get(f"/api/schedules/{schedule['id']}/runs")
    listed = server.run_cli("schedule", "history", schedule["id"]).stdout
    assert listed.split()[-3:] == [run["task"], "ok", "done"]
    assert (run["state"], run["text"], len(model.main_requests)) == ("ok", "done", 1)
