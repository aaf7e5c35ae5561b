"""Atomic file writes, and confinement of paths to a directory."""

import fcntl
import itertools
import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agentui.protocol.errors import Conflict, Invalid, Unwritable

STAGING_PREFIX = ".agentui-staging-"


def resolve_symlinks(path: Path | str) -> Path:
    """The absolute path with every symlink followed. It need not exist."""
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        raise Invalid(f"{str(path)!r} is not a path.") from None


def confine_path(root: Path, path: Path | str) -> Path:
    """Resolve `path`, absolute or relative to `root`. Raise `Invalid` if it is outside `root`."""
    resolved = resolve_symlinks(root / path)
    if not resolved.is_relative_to(resolve_symlinks(root)):
        raise Invalid(f"{path} leads outside {root}.")
    return resolved


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` to an `Unwritable` that names `path`."""
    try:
        yield
    except OSError as error:
        raise Unwritable(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def staging_path(parent: Path) -> Iterator[Path]:
    """Yield an unused path at which to build a file or directory before moving it into `parent`.

    The path is in a private, git-ignored directory that is removed on exit. That directory has a
    predictable name and is locked while in use, so the next write in `parent` finds and removes
    one that a killed process left, without listing `parent`.
    """
    with _defer_termination(), ExitStack() as stack:
        remove_stale_staging(parent)
        for directory in _iter_staging_names(parent):
            with suppress(FileExistsError):
                directory.mkdir(mode=0o700)
                if stack.enter_context(_lock_directory(directory)):
                    break
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        (directory / ".gitignore").write_bytes(b"*\n")
        yield directory / "content"


def remove_stale_staging(parent: Path) -> None:
    """Remove the staging directories in `parent` that no live process has locked."""
    for directory in itertools.takewhile(os.path.lexists, _iter_staging_names(parent)):
        with suppress(OSError), _lock_directory(directory) as locked:
            if locked:
                shutil.rmtree(directory)


def write_atomic(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Readers, and a crash, see the old content or the new. Symlinks and permissions are kept."""
    target = resolve_symlinks(path)
    with report_write_errors(path), staging_path(target.parent) as staged:
        write_staged(staged, data, mode)
        if target.exists():
            shutil.copymode(target, staged)
        staged.replace(target)


def write_staged(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Create and fsync `path`, which is at or below a `staging_path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file)


@contextmanager
def creating_file(path: Path) -> Iterator[Path]:
    """Yield a `staging_path`, and move the file that the block wrote and synced there to `path`.

    Missing parents are created, and removed again on failure. Raises `Conflict` if `path` exists.
    """
    conflict = Conflict(f"{path} exists already, and is not replaced.")
    with ExitStack() as undo, report_write_errors(path):
        _create_parents(path, undo)
        with staging_path(path.parent) as staged:
            if os.path.lexists(path):
                raise conflict
            yield staged
            try:
                path.hardlink_to(staged)  # unlike a rename, it fails if `path` exists by now
            except OSError:  # also on a file system without hard links, such as exFAT
                if os.path.lexists(path):
                    raise conflict from None
                staged.rename(path)
        undo.pop_all()


@contextmanager
def create_files(files: Mapping[Path, bytes]) -> Iterator[None]:
    """Create the files in order, replacing none, and remove them again if the block fails.

    SIGKILL leaves the first few, each complete, so a file that refers to the others goes last.
    """
    with ExitStack() as undo:
        for path, data in files.items():
            with report_write_errors(path):
                _create_parents(path, undo)
            with creating_file(path) as staged:
                write_staged(staged, data)
            undo.callback(path.unlink, missing_ok=True)
        yield
        undo.pop_all()


def _create_parents(path: Path, undo: ExitStack) -> None:
    for directory in reversed(path.parents):
        if not directory.is_dir():
            directory.mkdir()
            undo.callback(_remove_if_empty, directory)


def _iter_staging_names(parent: Path) -> Iterator[Path]:
    return (parent / f"{STAGING_PREFIX}{index}" for index in itertools.count())


@contextmanager
def _lock_directory(directory: Path) -> Iterator[bool]:
    """Yield whether the lock was acquired. False if another writer holds it or has removed it."""
    with ExitStack() as stack:
        try:
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = os.path.samestat(os.fstat(descriptor), directory.lstat())
        except BlockingIOError, FileNotFoundError:
            locked = False
        yield locked


@contextmanager
def _defer_termination() -> Iterator[None]:
    """Block SIGTERM and SIGHUP, where they have no handler, until the block has cleaned up."""
    signals = (signal.SIGTERM, signal.SIGHUP)
    unhandled = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, unhandled)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
