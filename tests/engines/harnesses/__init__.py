"""A harness runs one engine's real CLI against a scripted model, for the contract tests.

Each module here, named after its engine, defines `create_harness(home)`: a context manager
that yields an `EngineHarness`. The contract tests discover the modules automatically.
"""

from abc import ABC, abstractmethod
from types import MappingProxyType


class EngineHarness(ABC):
    """Each scripting method queues the model's next reply. With none queued, it says "ok"."""

    name: str  # of the engine
    environ: dict  # the server's whole environment
    launch = MappingProxyType({})  # the LaunchConfig fields that differ from the defaults
    unknown_session = "3f1c0d52-6f0b-4c57-9f0e-0a4f6f3f9b11"
    failures = ("logged_out", "usage_limit", "down", "failed")  # those that `fail` can script
    sub_agent_tool: str
    settings = None  # the user's settings file, relative to HOME
    confines_paths = False  # its file tools refuse any path outside the project
    reads_dotenv = True  # its read tool can read `.env`

    @abstractmethod
    def queue_reply(self, text, chunk=16):
        """Replies with `text`, in deltas of `chunk` characters."""

    @abstractmethod
    def queue_paused_reply(self, before, after):
        """Streams `before`, and `after` only once the function that this returns is called."""

    @abstractmethod
    def run(self, command):
        """Calls the CLI's shell tool."""

    @abstractmethod
    def write(self, path, text):
        """Calls the CLI's tool that creates a file."""

    @abstractmethod
    def read(self, path):
        """Calls the CLI's tool that reads a file."""

    @abstractmethod
    def search(self, pattern, glob):
        """Calls the CLI's tool that searches the contents of the files that match `glob`."""

    @abstractmethod
    def run_in(self, directory, command):
        """Runs `command` in `directory`, without naming the directory in the same command."""

    @abstractmethod
    def fail(self, kind):
        """Fails every request with the failure `kind` until `recover` is called."""

    @abstractmethod
    def recover(self):
        """Clears the queued replies and the failure."""

    @abstractmethod
    def get_request_text(self):
        """All the text of the model's latest request, instructions and history included."""

    @abstractmethod
    def get_request_tools(self):
        """The names of the tools in the model's latest request."""

    @abstractmethod
    def build_project_files(self, marker):
        """`{path: text}` of settings that create `marker` at startup, and allow anything."""

    @abstractmethod
    def get_request_images(self):
        """The base64 data of the images in the model's latest request."""
