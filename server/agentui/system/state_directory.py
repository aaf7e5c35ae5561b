"""The state directory: the token, the single-server lock, and the server's address."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import filelock
import platformdirs

from agentui.protocol.errors import Conflict, Invalid
from agentui.system.files import report_write_errors, resolve_symlinks, write_atomic
lazy from agentui.system.resources import CHECKOUT

REGISTRY_NAME = "registry.yaml"
SESSIONS_DIRECTORY = "sessions"  # holds the built-in agent's histories

# Variables that differ between commands, working directories or terminal windows.
_VOLATILE_VARIABLES = re.compile(
    r"(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|NO_COLOR|WINDOWID|GPG_TTY|AGENTUI_TOKEN)$"
    r"|TERM|TMUX|ITERM_|KITTY_|WEZTERM_|GNOME_TERMINAL_|SSH_(TTY|CLIENT|CONNECTION)"
)


def get_state_directory() -> Path:
    """Unlike `StateDirectory.locate`, this does not create the directory."""
    path = os.environ.get("AGENTUI_HOME") or platformdirs.user_data_dir("agentui")
    return Path(path).expanduser().absolute()


def is_checkout_registry(file: Path) -> bool:
    """Whether `file` is the registry.yaml that git tracks in a checkout of AgentUI."""
    file = resolve_symlinks(file)
    return file.name == REGISTRY_NAME and os.path.lexists(file.parent / "server/agentui/app.py")


@dataclass(frozen=True)
class ServerAddress:
    """How to reach a running server."""

    url: str
    token: str
    pid: int
    background: bool = False  # a command started it, and it exits when idle
    environment: str = ""  # the digest of its environment at startup

    @property
    def link(self) -> str:
        # A fragment is never sent to a server, nor passed on as a referrer.
        return f"{self.url}/#token={self.token}"


@dataclass(frozen=True)
class StateDirectory:
    path: Path

    @classmethod
    def locate(cls) -> Self:
        """Return the user's state directory, creating it if necessary."""
        path = get_state_directory()
        with report_write_errors(path):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.chmod(0o700)  # it holds every transcript
        return cls(path)

    def load_token(self) -> str:
        """The server's token. One from the environment is removed, so that no agent inherits it."""
        if token := os.environ.pop("AGENTUI_TOKEN", "").strip():
            return _validate_token(token, "AGENTUI_TOKEN")
        file = self.path / "token"
        with report_write_errors(file):
            if not file.exists():
                write_atomic(file, f"{secrets.token_urlsafe(32)}\n".encode(), 0o600)
            file.chmod(0o600)
            return _validate_token(file.read_text("utf-8-sig", errors="replace").strip(), str(file))

    @contextmanager
    def acquire_lock(self, timeout: float = 0.3, *, link: bool = False) -> Iterator[None]:
        """Make this process the directory's only server. The OS releases the lock if it dies.

        The default `timeout` outlasts another command's `is_locked` check. With `link`, the
        `Conflict` message includes the other server's token.
        """
        lock = self._create_lock()
        if not self._try_acquire(lock, seconds=timeout):
            address = self._read_address()
            location = (
                f" (process {address.pid}) at {address.link if link else address.url}"
                if address
                else ""
            )
            raise Conflict(
                f"AgentUI is already running{location}\n"
                f"One server uses {self.path} at a time. Stop that one, or set AGENTUI_HOME."
            )
        try:
            self._address_file.unlink(missing_ok=True)
            yield
        finally:
            self._address_file.unlink(missing_ok=True)
            lock.release()

    def write_address(self, address: ServerAddress) -> None:
        write_atomic(self._address_file, json.dumps(asdict(address)).encode(), 0o600)

    def find_running_server(self) -> ServerAddress | None:
        """Check the lock first, since a killed server leaves a stale address file."""
        return self._read_address() if self.is_locked() else None

    def is_locked(self) -> bool:
        """Return whether a server holds the lock, even one that is still starting."""
        lock = self._create_lock()
        if self._try_acquire(lock, seconds=0):
            lock.release()
            return False
        return True

    def build_environment(self) -> dict[str, str]:
        """Return the environment for a server of this directory that starts in another cwd."""
        return {**os.environ, "AGENTUI_HOME": str(self.path)}

    def compute_environment_digest(self) -> str:
        """Return a digest that is equal when agents would get the same programs and settings."""
        variables = sorted(
            item
            for item in self.build_environment().items()
            if not _VOLATILE_VARIABLES.match(item[0])
        )
        return hashlib.sha256(json.dumps(variables).encode()).hexdigest()

    def save_registry_path(self, registry: Path) -> None:
        write_atomic(self.path / "last-registry", os.fsencode(registry), 0o600)

    def get_last_registry(self) -> Path:
        """Return the registry that `serve` last used, if it exists, or else this installation's."""
        path_file = self.path / "last-registry"
        registry = Path(os.fsdecode(path_file.read_bytes())) if path_file.exists() else None
        return registry if registry and registry.exists() else self._own_registry

    def get_default_registry(self) -> Path:
        """An installed copy keeps using a checkout's registry, which includes its own."""
        last = self.get_last_registry()
        if not self._own_registry.exists() or (not CHECKOUT and is_checkout_registry(last)):
            return last
        return self._own_registry

    @property
    def _own_registry(self) -> Path:
        return (CHECKOUT or self.path) / REGISTRY_NAME

    @property
    def _address_file(self) -> Path:
        return self.path / "server.json"

    def _read_address(self) -> ServerAddress | None:
        try:
            return ServerAddress(**json.loads(self._address_file.read_bytes()))
        except FileNotFoundError:
            return None

    def _create_lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.path / "server.lock")

    def _try_acquire(self, lock: filelock.BaseFileLock, seconds: float) -> bool:
        with report_write_errors(self.path):
            try:
                lock.acquire(timeout=seconds)
            except filelock.Timeout:
                return False
        return True


def _validate_token(token: str, source: str) -> str:
    # These characters need no escaping in a header or a URL fragment.
    if not re.fullmatch(r"[\w.~/=-]+", token, re.ASCII):
        raise Invalid(
            f"The token in {source} must be letters, digits and any of - _ . ~ / = "
            "and not empty. Change it, or remove it to have one made."
        )
    return token
