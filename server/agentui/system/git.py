"""Runs git in a work tree, without moving the user's HEAD or changing the user's index."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agentui.protocol.errors import Refusal
from agentui.protocol.masking import mask_secrets

QUERY_TIMEOUT = 2.0  # seconds

# git would otherwise load the `config` of any directory that holds `HEAD`, `objects` and `refs`.
SAFE_OPTIONS = ("-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false")

# The user's hooks, signing and merge settings apply only to the user's own commits.
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "commit.gpgSign": "false",
    "merge.ff": "true",
    "merge.verifySignatures": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "user.name": "AgentUI",
    "user.email": "agentui@localhost",
}
_OPTIONS = [part for key, value in _SETTINGS.items() for part in ("-c", f"{key}={value}")]
_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/")
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitError(Refusal):
    pass


def query_git(directory: Path, *arguments: str, stdin: str = "") -> str | None:
    """Run a read-only command synchronously. None if git fails or exceeds `QUERY_TIMEOUT`."""
    try:
        process = subprocess.run(
            ["git", *SAFE_OPTIONS, "-C", str(directory), *arguments],
            env=_build_environment(),
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=QUERY_TIMEOUT,
            check=True,
        )
    except OSError, subprocess.SubprocessError:
        return None
    return os.fsdecode(process.stdout)


def _build_environment() -> dict[str, str]:
    environ = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
    return environ | {"GIT_OPTIONAL_LOCKS": "0"}


@dataclass(frozen=True)
class Git:
    directory: Path
    index: Path | None = None  # replaces the work tree's own index

    @classmethod
    async def find_repository(cls, directory: Path) -> Self:
        """Return the work tree that contains `directory`."""
        return cls(Path(await cls(directory).run("rev-parse", "--show-toplevel")))

    async def try_run(self, *arguments: str, allowed_exit_code: int = 1) -> tuple[bool, str]:
        """Return whether git exited with 0, and its output. `allowed_exit_code` is not an error."""
        environ = _build_environment() | {"GIT_LITERAL_PATHSPECS": "1"}
        if self.index:
            environ["GIT_INDEX_FILE"] = str(self.index)
        try:
            process = await asyncio.create_subprocess_exec(
                *("git", *SAFE_OPTIONS, *_OPTIONS, "-C", str(self.directory), *arguments),
                env=environ,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,  # a Ctrl-C at the server must not stop it halfway
            )
        except FileNotFoundError:
            raise GitError("git is not in the server's PATH. Install git 2.38 or newer.") from None
        output, errors = await process.communicate()
        if process.returncode not in (0, allowed_exit_code):
            stderr = errors.decode(errors="replace").strip()[:1000]
            raise GitError(f"`git {arguments[0]}` failed in {self.directory}: {stderr}")
        return process.returncode == 0, os.fsdecode(output).removesuffix("\n")

    async def run(self, *arguments: str) -> str:
        return (await self.try_run(*arguments, allowed_exit_code=0))[1]

    async def list_paths(self, command: str, *arguments: str) -> list[str]:
        return [path for path in (await self.run(command, "-z", *arguments)).split("\0") if path]

    async def resolve_revision(self, name: str) -> str | None:
        return (await self.try_run("rev-parse", "--quiet", "--verify", name))[1] or None

    async def has_ancestor(self, commit: str, ancestor: str) -> bool:
        return (await self.try_run("merge-base", "--is-ancestor", ancestor, commit))[0]

    async def diff(self, *arguments: str) -> str:
        return await self.run(*_PLAIN_DIFF, *arguments)

    async def list_changed_files(self, *arguments: str) -> list[str]:
        return await self.list_paths("diff", "--name-only", "--no-renames", *arguments)

    @asynccontextmanager
    async def stage_temporarily(self) -> AsyncIterator[Git]:
        """Yield a `Git` with a temporary index of the current files, including untracked ones."""
        original_index = self.directory / await self.run("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory() as temporary_directory:
            index = Path(temporary_directory, "index")
            if original_index.exists():
                shutil.copy2(original_index, index)  # its timestamps avoid rereading every file
            copy = Git(self.directory, index)
            await copy.run("add", "--all")
            yield copy

    async def commit_index(self, parent: str | None, message: str) -> str:
        """Commit the index on no branch. Return `parent` if it has the same tree."""
        tree = await self.run("write-tree")
        if parent and tree == await self.resolve_revision(f"{parent}^{{tree}}"):
            return parent
        return await self.run(
            "commit-tree", tree, "-m", message, *(("-p", parent) if parent else ())
        )

    async def commit_all(self, message: str) -> str:
        """Commit every change. Use it only in a worktree that AgentUI created."""
        await self.run("add", "--all")
        if await self.resolve_revision("MERGE_HEAD") or await self.list_changed_files("--cached"):
            await self.run("commit", "--quiet", "-m", mask_secrets(message))
        return await self.run("rev-parse", "HEAD")

    async def merge_trees(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Return the merged tree and the conflicting paths, without changing any file."""
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        clean, output = await self.try_run("merge-tree", *options, ours, theirs)
        tree, *conflicts = (part for part in output.split("\0") if part)
        return tree, [] if clean else conflicts or ["."]
