import json
import subprocess

from tests.support import clis
from tests.support.openai import ModelServer
from tests.support.server import AGENTUI


def test_engines_are_listed_with_no_server_and_no_model_call(tmp_path):
    registry = tmp_path / "registry.yaml"
    registry.write_text("engines: {mine: {command: [cat]}}")
    with ModelServer() as model:
        env = clis.codex(tmp_path, model) | clis.grok(tmp_path, model)
        (tmp_path / ".grok/config.toml").write_text("")  # which leaves it with no login
        env["PATH"] = str(tmp_path / "bin")
        command = [AGENTUI, "engines", "--registry", registry]
        engines = json.loads(subprocess.check_output([*command, "--json"], env=env))
        output = subprocess.check_output(command, env=env, text=True)
    engines_by_name = {engine["name"]: engine for engine in engines}
    assert (
        engines_by_name["codex"]["logged_in"] and engines_by_name["codex"]["models"][0]["efforts"]
    )
    assert (engines_by_name["grok"]["logged_in"], engines_by_name["grok"]["fix"]) == (
        False,
        "grok login",
    )
    assert (
        not engines_by_name["gemini"]["installed"] and "`cat`" in engines_by_name["mine"]["problem"]
    )
    assert "Run: grok login" in output and "npm install -g @google/gemini-cli" in output
    assert not model.requests
