"""Detects a directory's languages and test command from its files, without running anything."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentui.project.formats.yaml_tree import FileError, read_text

_LANGUAGE_MARKERS = {
    "Python": ("pyproject.toml", "setup.py", "requirements*.txt", "Pipfile", "*.py"),
    "TypeScript": ("tsconfig.json", "*.ts"),
    "JavaScript": ("package.json", "*.js", "*.mjs"),
    "Go": ("go.mod",),
    "Rust": ("Cargo.toml",),
    "Ruby": ("Gemfile",),
    "Java": ("pom.xml", "build.gradle"),
    "Kotlin": ("build.gradle.kts",),
    "C#": ("*.csproj", "*.sln", "*.slnx"),
    "PHP": ("composer.json",),
    "Swift": ("Package.swift",),
    "Elixir": ("mix.exs",),
    "C or C++": ("CMakeLists.txt", "meson.build"),
    "Terraform": ("*.tf",),
}
_WEB_FRAMEWORK = re.compile(r'"(?:react|vue|svelte|next|nuxt|astro|solid-js|@angular/core)"\s*:')
_PACKAGE_MANAGERS_BY_LOCKFILE = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
# A marker file, its test command, and whether that command works in a new worktree.
_TEST_COMMANDS = (
    ("go.mod", "go test ./...", True),
    ("Cargo.toml", "cargo test", True),
    (".rspec", "bundle exec rspec", True),
    ("mvnw", "./mvnw test", True),
    ("pom.xml", "mvn test", True),
    ("gradlew", "./gradlew test", True),
    ("build.gradle*", "gradle test", True),
    ("*.sln*", "dotnet test", True),
    ("*.csproj", "dotnet test", True),
    ("Package.swift", "swift test", True),
    ("phpunit.xml*", "vendor/bin/phpunit", False),
    ("mix.exs", "mix test", False),
)


@dataclass(frozen=True, kw_only=True)
class Stack:
    languages: tuple[str, ...] = ()
    test: str | None = None
    web: bool = False  # it has a browser front end
    worktrees: bool = False  # it is a git repository whose tests can run in a new worktree


def detect_stack(root: Path) -> Stack:
    languages = [
        name for name, markers in _LANGUAGE_MARKERS.items() if _has_matching_path(root, *markers)
    ]
    if "TypeScript" in languages and "JavaScript" in languages:
        languages.remove("JavaScript")
    test_command, works_in_worktree = next(_detect_test_commands(root), (None, True))
    return Stack(
        languages=tuple(languages),
        test=test_command,
        web=bool(_WEB_FRAMEWORK.search(_read_optional_text(root / "package.json"))),
        worktrees=works_in_worktree and _has_commit(root),
    )


def _detect_test_commands(root: Path) -> Iterator[tuple[str, bool]]:
    with suppress(ValueError, LookupError, TypeError):
        package = json.loads(_read_optional_text(root / "package.json"))
        if (script := package["scripts"]["test"]) and "no test specified" not in script:
            runner = next(
                (
                    name
                    for lockfile, name in _PACKAGE_MANAGERS_BY_LOCKFILE.items()
                    if _has_matching_path(root, lockfile)
                ),
                "npm",
            )
            # Node finds the checkout's node_modules from a worktree, as that lies inside it.
            works_in_worktree = runner == "npm" and "workspaces" not in package
            yield "bun run test" if runner == "bun" else f"{runner} test", works_in_worktree
    yield from _detect_python_test_commands(root)
    yield from (
        (command, works_in_worktree)
        for marker, command, works_in_worktree in _TEST_COMMANDS
        if _has_matching_path(root, marker)
    )
    if re.search(r"^test\s*:(?!=)", _read_optional_text(root / "Makefile"), re.MULTILINE):
        yield "make test", False


def _detect_python_test_commands(root: Path) -> Iterator[tuple[str, bool]]:
    names = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
    uses_pytest = _has_matching_path(root, "pytest.ini", "conftest.py", "test*/conftest.py") or any(
        "pytest" in _read_optional_text(root / name) for name in names
    )
    patterns = ("test_*.py", "*_test.py", "test*/test_*.py", "test*/*/test_*.py")
    test_file = next((file for pattern in patterns for file in sorted(root.glob(pattern))), None)
    if _has_matching_path(root, "manage.py") and not uses_pytest:
        arguments = "manage.py test"
    elif test_file and not uses_pytest and "unittest" in _read_optional_text(test_file):
        directory = test_file.relative_to(root).parts[0] if test_file.parent != root else ""
        needs_start_directory = directory in ("test", "tests") and not _has_matching_path(
            root, f"{directory}/__init__.py"
        )
        arguments = "-m unittest" + (f" discover -s {directory}" if needs_start_directory else "")
    elif test_file or uses_pytest:
        arguments = "-m pytest"
    else:
        return
    command = "pytest" if arguments == "-m pytest" else f"python {arguments}"
    if _has_matching_path(root, "uv.lock"):
        yield f"uv run {command}", True
    elif _has_matching_path(root, "poetry.lock"):
        yield f"poetry run {command}", False
    elif venv := next(
        (name for name in (".venv", "venv") if _has_matching_path(root, f"{name}/bin")), None
    ):
        yield f"{venv}/bin/python {arguments}", False
    else:
        # With a src layout the tests import an installed copy, which is the checkout's.
        python = "python" if shutil.which("python") else "python3"
        yield f"{python} {arguments}", not _has_matching_path(root, "src")


def _has_commit(root: Path) -> bool:
    git = root / ".git"
    return os.path.isfile(git) or _has_matching_path(git, "refs/heads/*", "packed-refs")  # noqa: PTH113


def _has_matching_path(root: Path, *patterns: str) -> bool:
    return any(next(root.glob(pattern), None) for pattern in patterns)


def _read_optional_text(file: Path) -> str:
    try:
        return read_text(file).removeprefix("\ufeff")
    except FileError:
        return ""
