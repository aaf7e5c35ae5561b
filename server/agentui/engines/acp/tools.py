"""Assembles a tool call from ACP's incremental updates, describes it and checks its permission."""

from collections.abc import Iterator

from agentui.engines import diffs, permissions
from agentui.engines.active_turn import ActiveTurn, format_tool_title
from agentui.engines.ripgrep import ContentSearch
from agentui.protocol.events import ToolCall, ToolResult
from agentui.protocol.turns import KeepAlive, LaunchConfig
from agentui.system.jsonlines import Json

_EDIT_KINDS = ("edit", "delete", "move")
_PATH_KEYS = frozenset(
    {"path", "file_path", "filePath", "movePath", "target_file", "target_directory"}
)


class AcpToolCall:
    def __init__(self) -> None:
        self._fields: Json = {}
        self._is_call_emitted = self._is_result_emitted = False

    def apply_update(self, update: Json) -> None:
        self._fields |= {name: value for name, value in update.items() if value}
        if isinstance(raw_input := update.get("rawInput"), dict):
            self._fields["input"] = self._input | raw_input

    def emit_progress(self, turn: ActiveTurn) -> None:
        """A call is emitted once its input is known: when it runs, or requests permission."""
        status = self._fields.get("status")
        if status in ("completed", "failed"):
            self.emit_call(turn)
            parts = [
                block["content"].get("text", "") for block in self._list_content_blocks("content")
            ]
            self._emit_result(turn, "\n".join(parts), failed=status == "failed")
        elif status == "in_progress" and self._kind not in _EDIT_KINDS:  # their diff comes later
            self.emit_call(turn)
        turn.emit(KeepAlive())

    def emit_call(self, turn: ActiveTurn) -> ToolCall:
        tool = self._describe(turn.request.launch)
        if not self._is_call_emitted:
            self._is_call_emitted = True
            turn.emit_tool_call(tool)
        return tool

    def abandon(self, turn: ActiveTurn) -> None:
        if self._is_call_emitted and not turn.cancelled:
            self._emit_result(turn, "It did not run.", failed=True)

    def judge_call(self, turn: ActiveTurn) -> tuple[permissions.Verdict, str | None]:
        """Return the verdict, and the pattern that "Always allow" would save."""
        launch, kind = turn.request.launch, self._kind
        if self._fields.get("webSearch"):  # set by the adapter, as ACP has no kind for it
            return permissions.judge_unlisted(launch, "WebSearch"), None
        if kind == "execute" and (command := self._command):
            directory = self._input.get("workdir") or self._input.get("cwd")
            return permissions.judge_shell(launch, command, turn.granted, directory)
        if kind in _EDIT_KINDS:
            return permissions.judge_edit(launch, self._paths), None
        if kind == "think" or self._is_allowed_read(launch):
            return "allow", None
        tool_name = {"read": "Read", "search": "Read", "fetch": "WebFetch"}.get(kind, "")
        return permissions.judge_unlisted(launch, tool_name), None

    def _is_allowed_read(self, launch: LaunchConfig) -> bool:
        search: ContentSearch | None = self._fields.get("contentSearch")  # set by the adapter
        if search:
            return search.judge(launch) == "allow"
        if self._kind == "read":
            return bool(self._paths) and permissions.judge_read(launch, self._paths) == "allow"
        # Any other search lists only file names.
        return self._kind == "search" and permissions.is_inside_project(launch, self._paths)

    def _emit_result(self, turn: ActiveTurn, output: str, failed: bool) -> None:
        if not self._is_result_emitted:
            self._is_result_emitted = True
            turn.emit(ToolResult(call=self._fields["toolCallId"], output=output, failed=failed))

    def _describe(self, launch: LaunchConfig) -> ToolCall:
        kind, paths = self._kind, self._paths
        subject = self._fields.get("title", "")
        if kind == "execute":
            subject = self._command or subject
        elif paths and kind in (*_EDIT_KINDS, "read"):
            subject = ", ".join(
                dict.fromkeys(diffs.format_path_label(launch.root, path) for path in paths)
            )
        diff = "".join(
            diffs.build_unified_diff(
                diffs.format_path_label(launch.root, block["path"]),
                block.get("oldText") or "",
                block["newText"],
            )
            for block in self._list_content_blocks("diff")
        )
        return ToolCall(
            call=self._fields["toolCallId"],
            name={"execute": "Shell", "other": "Tool"}.get(kind, kind.capitalize()),
            title=format_tool_title(launch, subject),
            input=self._input,
            diff=diff or None,
        )

    def _list_content_blocks(self, kind: str) -> list[Json]:
        return [block for block in self._fields.get("content", []) if block.get("type") == kind]

    @property
    def _kind(self) -> str:
        return str(self._fields.get("kind", "other"))

    @property
    def _input(self) -> Json:
        return dict(self._fields.get("input", {}))

    @property
    def _command(self) -> str | None:
        command = self._input.get("command")
        return command if isinstance(command, str) else None

    @property
    def _paths(self) -> list[str]:
        sources = [self._fields.get("locations"), self._list_content_blocks("diff"), self._input]
        return list(dict.fromkeys(_find_paths(sources)))


def _find_paths(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for child in value:
            yield from _find_paths(child)
    elif isinstance(value, dict):
        for key, child in value.items():
            if key in _PATH_KEYS and isinstance(child, str):
                yield child
            else:
                yield from _find_paths(child)
