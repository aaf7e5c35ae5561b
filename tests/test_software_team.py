"""The `software` team adds CSV export to a real repository, through the real CLI."""

import re
import subprocess
import sys
import threading

from agentui.project.scaffolding.teams import build_team_files
from tests.support import claude
from tests.support.anthropic import Reply, Text, ToolUse
from tests.support.server import Server
from tests.support.tools import require_program

REPOSITORY = {
    "orders.py": "ORDERS = [('tea', 2), ('jam, plum', 1)]\n",
    "test_shop.py": """import importlib, pathlib, unittest

class Modules(unittest.TestCase):
    def test_each_imports(self):
        for file in pathlib.Path().glob("*.py"):
            importlib.import_module(file.stem)
""",
    ".gitignore": "__pycache__\n",
}
PLAN = """
<dispatch agent="RESEARCHER" id="data">Study the orders</dispatch>
<dispatch agent="RESEARCHER" id="format">Study the format</dispatch>
<dispatch agent="IMPLEMENTER" id="writer" after="data,format">Write export.py</dispatch>
<dispatch agent="IMPLEMENTER" id="name" after="data,format">Write naming.py</dispatch>
<dispatch agent="TESTER" id="tests" after="writer,name">Write test_export.py</dispatch>
<dispatch agent="REVIEWER" id="review" after="writer,name">Review the export</dispatch>
<dispatch agent="DOCUMENTER" after="tests,review">Write README.md</dispatch>
"""
EXPORT = """import csv, io
from orders import ORDERS

def to_csv():
    csv.writer(out := io.StringIO()).writerows(ORDERS)
    return out.getvalue()
"""
FILES = {
    "export.py": EXPORT.replace("from orders", "from order"),
    "naming.py": "NAME = 'orders.csv'\n",
    "test_export.py": """import unittest, export, naming

class Export(unittest.TestCase):
    def test_a_comma_is_quoted(self):
        self.assertIn('"jam, plum",1', export.to_csv())
        self.assertEqual(naming.NAME, "orders.csv")
""",
    "README.md": "`to_csv()` exports the orders.\n",
}


def test_csv_export_is_researched_built_fixed_tested_and_documented(tmp_path, model):
    env = claude.build_environment(tmp_path / "home", model)
    for name in ("python", "python3"):
        (tmp_path / "home/bin" / name).symlink_to(sys.executable)
    server = Server(tmp_path, env, {"shop": REPOSITORY})
    git = [require_program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        subprocess.run([*git, *step], cwd=server.root, check=True, capture_output=True)
    for path, text in build_team_files("software", server.root).items():
        (server.root / path).parent.mkdir(exist_ok=True)
        (server.root / path).write_text(text)
    barriers = {
        "Study": threading.Barrier(2, timeout=60),
        "Write": threading.Barrier(2, timeout=60),
    }

    def respond(request):
        text = request.last_user_text
        directory = re.findall(r"orking directory: (\S+)", request.text)[-1]

        def build_write_reply(name, content):
            return Reply(ToolUse("Write", {"file_path": f"{directory}/{name}", "content": content}))

        if "Add CSV export" in text:
            return Reply(Text(PLAN))
        if "No module named 'order'" in text:
            return build_write_reply("export.py", EXPORT)
        if "Study the" in text:
            barriers["Study"].wait()  # so both must run concurrently
            return Reply(Text("<remember>Names may hold commas</remember> Use the csv module."))
        if file_match := re.search(r"Write (\S+\.(py|md))", text):
            if file_match[1] in ("export.py", "naming.py"):
                assert "Use the csv module" in text
                assert "Names may hold commas" in text
                barriers["Write"].wait()
            return build_write_reply(file_match[1], FILES[file_match[1]])
        return Reply(Text("Done."))

    model.responder = respond
    with server:
        run = server.wait_for_task(server.send_message("BOSS", "Add CSV export"), "ok")
        assert not server.get("/api/questions")
    assert run["turns"] == 2
    assert [child["state"] for child in run["children"]] == ["ok"] * 7
    writer = run["children"][2]
    assert writer["turns"] == 2
    assert (writer["proof"]["files"], writer["proof"]["passed"]) == (["export.py"], True)
    assert (server.root / "export.py").read_text() == EXPORT
    assert (server.root / "README.md").read_text() == FILES["README.md"]
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=server.root, capture_output=True)
    assert (tests.returncode, b"Ran 2 tests" in tests.stderr) == (0, True)
    assert "Traceback" not in server.log
