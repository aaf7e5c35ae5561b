"""The real programs that tests drive."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NODE_MODULES = ROOT / "node_modules"

# These come from the system, and SYSTEM_PROGRAMS in run.sh names their packages. Any other name is
# a pinned CLI, which is never taken from PATH: the one on a developer's machine is another version,
# and has their login.
_SYSTEM_PROGRAMS = {
    "chromium": [
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        # Playwright's, which run.sh fetches where the system has none.
        *ROOT.glob(".venv/browsers/chromium-*/chrome-linux*/chrome"),
        *ROOT.glob(".venv/browsers/chromium-*/chrome-mac*/*.app/Contents/MacOS/*"),
    ],
    "git": ["git"],
    "node": ["node"],
    "npm": ["npm"],
    "openssl": ["openssl"],
    "redis-server": ["redis-server"],
    "rg": ["rg"],
    "ssh": ["ssh"],
    "sshd": ["sshd", "/usr/sbin/sshd"],
    "systemd-analyze": ["systemd-analyze"],
}


def find_program(name: str) -> Path | None:
    candidates = _SYSTEM_PROGRAMS.get(name, [str(NODE_MODULES / ".bin" / name)])
    return next((Path(path) for path in map(shutil.which, candidates) if path), None)


def require_program(name: str) -> Path:
    return find_program(name) or skip_or_fail(
        f"{name} is not installed. `./run.sh test` installs it, or says why it cannot."
    )


def skip_or_fail(reason: str):
    """A test with a missing dependency is skipped locally, and fails under CI."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


if __name__ == "__main__":
    missing = [name for name in sys.argv[1:] if not find_program(name)]
    print(*missing, sep="\n")
    sys.exit(bool(missing))
