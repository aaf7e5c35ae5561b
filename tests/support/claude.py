"""Runs the pinned claude CLI against a scripted model, isolated from the machine's own login."""

from tests.support.tools import require_program


def build_environment(home, model, **extra_variables):
    """The whole environment of a server or CLI whose `claude` talks to `model`, a ModelServer.

    `home` is a temporary directory, created if it is missing.
    """
    # A separate directory, so that the other pinned CLIs are not found beside it.
    bin_directory = home / "bin"
    bin_directory.mkdir(parents=True, exist_ok=True)
    if not (bin_directory / "claude").exists():
        (bin_directory / "claude").symlink_to(require_program("claude").resolve())
    return {
        "HOME": str(home),
        "PATH": f"{bin_directory}:/usr/bin:/bin",
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        **extra_variables,
    }
