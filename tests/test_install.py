"""Each installation method, from an empty environment to a run of the demo."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.server import Server
from tests.support.tools import ROOT, require_program, skip_or_fail

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
CONSTRAINT_OPTIONS = ["--constraint", ROOT / "constraints.txt"]


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def source(tmp_path):
    """The working tree without what git ignores, in a directory with a space in its name."""
    probe = [
        *PIP,
        "download",
        "--no-deps",
        "--retries",
        "0",
        "--dest",
        tmp_path,
        *CONSTRAINT_OPTIONS,
        "click",
    ]
    if subprocess.run(probe, capture_output=True).returncode:
        skip_or_fail("pip cannot reach a package index.")
    copy = tmp_path / "the source"
    file_list = run_command(
        require_program("git"), "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT
    ).stdout
    for name in file_list.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


def install_package(package, directory):
    run_command(sys.executable, "-m", "venv", directory)
    run_command(directory / "bin" / "pip", "install", *CONSTRAINT_OPTIONS, package)
    return directory / "bin" / "agentui"


def run_demo(command, directory):
    env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    with Server(directory, env, command=command) as server:
        assert "<html" in server.api.get("/").text
        task = server.wait_for_task(server.send_message("BOSS", "What is left to do?"), "ok")
    assert "round eggs up" in task["result"]


@pytest.mark.online
@pytest.mark.timeout(600)
class TestInstalling:
    def test_a_wheel_runs_the_demo(self, source, tmp_path):
        run_command(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", source)
        shutil.rmtree(source)
        [wheel] = (tmp_path / "dist").iterdir()
        run_demo(install_package(wheel, tmp_path / "venv"), tmp_path / "elsewhere")

    def test_an_install_from_a_git_url_runs_the_demo(self, source, tmp_path):
        git = [require_program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            run_command(*git, *step, cwd=source)
        command = install_package(f"git+{source.as_uri()}", tmp_path / "venv")
        shutil.rmtree(source)
        run_demo(command, tmp_path / "elsewhere")

    def test_run_sh_installs_once_and_runs_the_demo(self, source, tmp_path):
        first, second = (run_command(source / "run.sh", "--port", "0", "--help") for _ in range(2))
        assert "Installing" in first.stderr
        assert second.stderr == ""
        assert "Usage: agentui serve" in second.stdout
        run_demo(source / ".venv" / "bin" / "agentui", tmp_path / "elsewhere")


def test_run_sh_reports_an_unsupported_python_version(tmp_path):
    shutil.copy(ROOT / "run.sh", tmp_path)
    (tmp_path / "old").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "old").chmod(0o755)
    env = {**os.environ, "PYTHON": str(tmp_path / "old")}
    result = subprocess.run([tmp_path / "run.sh"], env=env, capture_output=True, text=True)
    assert result.returncode == 1
    assert "is not Python 3.15 or newer" in result.stderr
    assert not (tmp_path / ".venv").exists()


def test_every_dependency_is_pinned_and_no_pin_contains_a_url():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    requirements = [*project["project"]["dependencies"], *project["dependency-groups"]["dev"]]
    constraints = (ROOT / "constraints.txt").read_text()
    pins = {pin.name: pin.specifier for pin in map(Requirement, constraints.splitlines())}
    for requirement in map(Requirement, requirements):
        [pin] = pins.get(canonicalize_name(requirement.name)) or pytest.fail(
            f"./run.sh pin: {requirement}"
        )
        assert pin.version in requirement.specifier
    assert "://" not in constraints
    assert '"resolved"' not in (ROOT / "package-lock.json").read_text()
