import subprocess
import sys

LOGGING_WORKER = """
import logging, os
from agentui.cli.main import main
from agentui.hosts.worker import Worker

text = os.environ["LOGGED_TEXT"]

async def log_error(*arguments):
    logging.getLogger("agentui.hosts").error("Failed on %s", text, exc_info=ValueError(text))

Worker.run = log_error
main()
"""


def test_the_worker_log_masks_a_message_and_its_exception(tmp_path):
    secrets = ["variable-value-4711", "redis-password-4711", "login-value-4711", "ghp_" + "a1" * 18]
    environment = {
        "HOME": str(tmp_path),
        "DEPLOY_SECRET": secrets[0],
        "AGENTUI_TOKEN": secrets[2],
        "LOGGED_TEXT": " ".join(secrets),
    }
    (project := tmp_path / "shop").mkdir()
    # `Worker.run` is replaced, so nothing connects to this URL.
    options = ["--name=build", f"--project={project}", f"--redis=redis://:{secrets[1]}@localhost"]
    result = subprocess.run(
        [sys.executable, "-c", LOGGING_WORKER, "worker", *options],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Failed on [masked] [masked] [masked] [masked]" in result.stderr
    assert not any(secret in result.stderr for secret in secrets)
