"""The chat loop: reads a line, and runs it as a command or sends it as a message."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from agentui.cli.chat.display import PlainChatDisplay, RichChatDisplay
from agentui.cli.chat.markdown import RenderedMarkdown
from agentui.cli.chat.session import LOCAL_COMMANDS, ChatSession
from agentui.cli.terminal import formatting
from agentui.cli.terminal.run_monitor import monitor_run, warn_about_unmerged_work
from agentui.cli.terminal.sanitize import print_stderr, print_stdout, sanitize_line
from agentui.client import Unreachable
from agentui.protocol.errors import Refusal
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import RESUMABLE
from agentui.protocol.text import summarize_line
from agentui.system.files import create_files
lazy from agentui.cli.chat.line_editor import create_line_editor


class ChatLoop:
    def __init__(self, session: ChatSession, console: Console | None) -> None:
        self.session, self.client, self.console = session, session.client, console
        self._unconfirmed_keys: dict[tuple[str, str], str] = {}  # by agent id and text

    def run(self) -> None:
        editor = create_line_editor(self.session) if self.console else None
        while True:
            try:
                line = editor.prompt() if editor else input(f"{self.session.agent.id}> ")
                if line.strip():
                    self._handle_line(line)
                    self.session.refresh()
            except KeyboardInterrupt:
                print_stdout()
            except EOFError:
                return
            except Refusal as error:
                print_stderr(str(error))

    def _handle_line(self, line: str) -> None:
        slug, agent_id = self.session.project.slug, self.session.agent.id
        command_name = line.split()[0].lower()
        command = (
            self.session.commands.get(command_name[1:]) if command_name.startswith("/") else None
        )
        if not command or command.workflow:
            with self._use_idempotency_key(line) as key:
                root = self.client.send_message(slug, agent_id, line, idempotency_key=key)
            self._monitor_run(root)
        elif command_name == "/exit":
            raise EOFError
        elif command_name == "/summary":
            messages = self.client.list_messages(slug, agent_id)
            rows = [[message.role, summarize_line(message.text, 100)] for message in messages]
            print_stdout(formatting.format_table(rows) or "No messages yet.")
        else:
            self._run_slash_command(command_name, "/clear" if command_name == "/reset" else line)

    @contextmanager
    def _use_idempotency_key(self, text: str) -> Iterator[str]:
        """If the response is lost, the same text on the next line reuses its idempotency key."""
        request = (self.session.agent.id, text)
        key = self._unconfirmed_keys.get(request) or str(uuid.uuid4())
        self._unconfirmed_keys.clear()
        try:
            yield key
        except Unreachable as error:
            self._unconfirmed_keys[request] = key
            raise Unreachable(f"{error}\nSend the same line again: it runs at most once.") from None

    def _run_slash_command(self, command_name: str, line: str) -> None:
        session, slug = self.session, self.session.project.slug
        start_seq = self.client.get_project(slug).seq
        with self._use_idempotency_key(line) as key:
            response = self.client.run_slash_command(
                slug, session.agent.id, line, idempotency_key=key
            )
        text = response.text.rstrip()
        if command_name == "/help":
            text += "".join(f"\n- `/{name}` {summary}" for name, summary in LOCAL_COMMANDS.items())
        if self.console:
            self.console.print(RenderedMarkdown(text))
        elif text:
            print_stdout(text)
        if response.focus:
            session.refresh()
            session.select_agent(response.focus)
        if response.download:
            self._save_transcript(response.download)
        if command_name in ("/dispatch", "/compact"):  # these start a run
            for run in self.client.list_runs(slug, limit=20):
                if run.position > start_seq and run.agent == session.agent.id:
                    # Its state at `start_seq`, so that all of its events are replayed.
                    root = self.client.get_task(run.id)
                    self._monitor_run(replace(root, state="queued", seq=start_seq, children=[]))
                    break

    def _save_transcript(self, path: str) -> None:
        suffix = "jsonl" if path.endswith("jsonl") else "md"
        file = Path(f"{self.session.agent.id}-{time.strftime('%Y%m%d-%H%M%S')}.{suffix}")
        with create_files({file: self.client.download(path)}):
            print_stdout(f"Saved {file.absolute()}")

    def _monitor_run(self, root: TaskTree) -> None:
        display = (
            RichChatDisplay(self.console, self.session.format_status_bar())
            if self.console
            else PlainChatDisplay()
        )
        root = monitor_run(self.client, root, display)
        warn_about_unmerged_work(self.client, root)
        if root.state != "ok":
            print_stdout(
                sanitize_line(f"{root.agent} {formatting.format_state(root)}. {root.error or ''}")
            )
        if root.state in RESUMABLE:
            print_stdout(f"Send a message, or resume with: agentui resume {root.id}")
