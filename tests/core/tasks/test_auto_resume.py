import pytest

from tests.support.fake_engine import format_dispatch


@pytest.mark.project("auto_resume: true")
async def test_a_run_goes_on_after_three_restarts_but_not_a_fourth(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    for _ in range(3):
        (await team.get_turn("API")).accept()
        await team.restart()
        assert "The server stopped" in (await team.get_turn("API")).prompt
        assert await team.list_states(run) == ["waiting", "running"]
    await team.restart()
    assert await team.list_states(run) == ["interrupted", "interrupted"]
