import sqlite3
from contextlib import closing

from click.testing import CliRunner

from agentui.cli.main import main


async def test_a_live_database_is_copied_and_no_file_is_replaced(team):
    run, file = team.submit_task("BOSS"), team.directory / "copy.db"
    await team.complete_turn("BOSS", "Done")
    runner = CliRunner(env={"AGENTUI_HOME": str(team.app.state_directory)})
    assert runner.invoke(main, ["backup", str(file)]).exit_code == 0
    assert "exists already" in runner.invoke(main, ["backup", str(file)]).output
    assert file.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(file)) as copy:
        assert copy.execute("SELECT id FROM tasks").fetchall() == [(run,)]
