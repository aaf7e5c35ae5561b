"""An engine for any program that reads a prompt on stdin and prints a reply, once per turn."""

import codecs
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.errors import EngineError
from agentui.engines.process.adapter import ProcessAdapter
from agentui.engines.process.engine import CliEngine
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import ProcessPool
from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.events import Delta
from agentui.protocol.turns import LaunchConfig, TurnOutcome
from agentui.system.jsonlines import Json


class CommandEngine(CliEngine):
    """The program is unrestricted, so it is never run for warm-up or discovery."""

    def __init__(
        self, name: str, program: Executable, arguments: Sequence[str], pool: ProcessPool
    ) -> None:
        adapter = partial(CommandAdapter, arguments)
        super().__init__(name, Capabilities(permissions=("full",)), program, adapter, pool)

    def warm(self, launch: LaunchConfig) -> None:
        pass

    async def discover(self) -> EngineInfo:
        info = EngineInfo(name=self.name, abilities=self.capabilities, installed=False)
        try:
            return replace(info, installed=True, path=self.program.find_path())
        except EngineError as error:
            return replace(info, problem=str(error))


class CommandAdapter(ProcessAdapter):
    def __init__(self, arguments: Sequence[str], program: Executable, launch: LaunchConfig) -> None:
        super().__init__(program, launch)
        self._arguments = arguments
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._has_output = False

    def build_arguments(self) -> list[str]:
        return list(self._arguments)

    def build_environment(self) -> dict[str, str]:
        launch = self.launch
        variables = {"AGENT": launch.agent, "MODEL": launch.model, "EFFORT": launch.effort}
        terminal_variables = {"NO_COLOR": "1", "TERM": "dumb"}  # its stdout is a terminal
        return terminal_variables | {
            f"AGENTUI_{name}": value for name, value in variables.items() if value
        }

    async def open_session(self) -> None:
        pass

    async def send_prompt(self, turn: ActiveTurn) -> None:
        text = "\n\n".join(filter(None, (self.instructions, turn.request.prompt)))
        self.process.write(f"{text}\n".encode())
        self.process.close_input()

    def handle_output(self, data: bytes) -> None:
        self._emit_text(self._decoder.decode(data))

    def handle_message(self, message: Json) -> None:
        pass

    def interrupt(self, turn: ActiveTurn) -> None:
        self.end()

    def handle_exit(self, code: int) -> None:
        self._emit_text(self._decoder.decode(b"", final=True))
        if code:
            super().handle_exit(code)
        elif self._has_output:
            self.end(TurnOutcome("ok"))
        else:
            detail = f" On stderr it said: {self.process.stderr}" if self.process.stderr else ""
            self.end(
                EngineError("failed", f"`{self.program.command}` printed no reply.{detail}").outcome
            )

    def _emit_text(self, text: str) -> None:
        if text and (turn := self.running_turn):  # the program may print before it reads stdin
            if not self._has_output:
                self._has_output = True
                self.report_accepted(turn, None, self.launch.model)
            turn.emit(Delta(text=text))
