"""Fetches a directory, archive, git repository or npm package, without running its code."""

import os
import re
import subprocess
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agentui.project.formats.validation import resolve_path
from agentui.protocol.errors import Invalid, NotFound, Refusal
from agentui.sharing.file_tree import check_size

FETCH_TIMEOUT = 300  # seconds for git or npm

_GIT_URL = re.compile(
    r"(?:git\+)?((?:https?|ssh|git|file)://[^#]+|\w[\w.-]*@\w[\w.-]*:[^#]+)(?:#(.*))?"
)
_GIT_REF = re.compile(r"\w[\w./+-]*")
# npm also accepts a path, an archive or a repository as a version, and would build it.
_NPM_SPECIFIER = re.compile(
    r"(?!.*\.(?:tgz|tar|gz)$)(?:@\w[\w.-]*/)?\w[\w.-]*(?:@[\w^~<>=*][\w.^~<>=*|+ -]*)?",
    re.ASCII | re.IGNORECASE,
)
_GIT_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "maintenance.auto=false")


@dataclass(frozen=True)
class Source:
    directory: Path
    origin: str  # the path or URL, without credentials


@contextmanager
def fetch_source(specifier: str) -> Iterator[Source]:
    """Fetch `specifier`. A temporary `Source.directory` is deleted when the context exits."""
    path = resolve_path(Path.cwd(), specifier)
    if specifier and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        yield Source(path, str(path))
        return
    with tempfile.TemporaryDirectory() as temp_directory:
        if os.path.isfile(path):  # noqa: PTH113
            yield Source(_extract_archive(path, Path(temp_directory)), str(path))
        elif specifier.startswith(("npm:", "@")):
            yield _fetch_npm_package(specifier.removeprefix("npm:"), Path(temp_directory))
        elif match := _GIT_URL.fullmatch(specifier):
            yield _fetch_git_repository(match[1], match[2] or "HEAD", Path(temp_directory))
        else:
            raise NotFound(
                f"{specifier[:200]!r} is not a directory, a .tgz file or a git URL."
                " For a package on npm, write npm:NAME."
            )


def _fetch_git_repository(url: str, ref: str, temp_directory: Path) -> Source:
    if not _GIT_REF.fullmatch(ref):
        raise Invalid(f"{ref[:80]!r} is not the name of a branch, a tag or a commit.")
    name = re.findall(r"[\w-]+", url.rstrip("/").removesuffix(".git"))[-1]
    (directory := temp_directory / name).mkdir()
    local_variables = _run_command(
        temp_directory, "git", "rev-parse", "--local-env-vars"
    ).split()  # as set in a git hook
    environ = {key: value for key, value in os.environ.items() if key not in local_variables}
    environ["GIT_ALLOW_PROTOCOL"] = "https:http:ssh:git:file"

    def run_git(*arguments: str) -> str:
        return _run_command(directory, "git", *_GIT_OPTIONS, *arguments, environ=environ)

    run_git("init", "--quiet", "--template=")
    (directory / ".git/info").mkdir(exist_ok=True)
    # This overrides the repository's own attributes, which could name a filter program.
    (directory / ".git/info/attributes").write_text(
        "* -filter -text -ident -working-tree-encoding\n"
    )
    run_git("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref)
    run_git("checkout", "--quiet", "--no-recurse-submodules", "--detach", "FETCH_HEAD")
    return Source(directory, f"{_strip_credentials(url)}#{run_git('rev-parse', 'HEAD')}")


def _fetch_npm_package(package: str, temp_directory: Path) -> Source:
    if not _NPM_SPECIFIER.fullmatch(package):
        raise Invalid(f"{package[:200]!r} is not an npm package. Write npm:NAME or npm:NAME@1.2.")
    (temp_directory / "package.json").write_text(
        "{}"
    )  # or npm uses an ancestor's project and settings
    _run_command(
        temp_directory, "npm", "pack", "--ignore-scripts", "--loglevel=error", "--", package
    )
    archive = next(temp_directory.glob("*.tgz"))
    name = re.sub(r"(?<=.)@.*", "", package)
    stem = name.removeprefix("@").replace("/", "-")
    return Source(
        _extract_archive(archive, temp_directory),
        f"npm:{name}@{archive.stem.removeprefix(f'{stem}-')}",
    )


def _extract_archive(archive: Path, temp_directory: Path) -> Path:
    directory, size = temp_directory / "unpacked", 0
    directory.mkdir()
    try:
        with tarfile.open(archive) as tar:
            for member_count, member in enumerate(tar, 1):
                check_size(archive.name, member_count, size := size + member.size)
                path = PurePosixPath(member.name)
                if path.is_absolute() or ".." in path.parts:
                    raise Invalid(
                        f"{archive.name} would write outside its directory: {member.name!r}."
                    )
                if not (member.isfile() or member.isdir()):
                    raise Invalid(f"{archive.name} holds a link or a device: {member.name!r}.")
                tar.extract(member, directory, filter="data")
    except (tarfile.TarError, OSError, EOFError, ValueError, zlib.error) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise Invalid(f"{archive.name} is not a valid .tgz or .tar archive: {cause}.") from None
    top_level_entries = list(directory.iterdir())
    return (
        top_level_entries[0]
        if len(top_level_entries) == 1 and top_level_entries[0].is_dir()
        else directory
    )


def _run_command(directory: Path, *command: str, environ: dict[str, str] | None = None) -> str:
    try:
        process = subprocess.run(
            command,
            cwd=directory,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=FETCH_TIMEOUT,
        )
    except FileNotFoundError:
        raise NotFound(f"This needs {command[0]}, which is not in PATH.") from None
    except subprocess.TimeoutExpired:
        raise Refusal(f"{command[0]} had not finished after {FETCH_TIMEOUT} s.") from None
    if process.returncode:
        raise Refusal(f"{command[0]} failed: {_strip_credentials(process.stderr.strip())[:1000]}")
    return process.stdout.strip()


def _strip_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)
