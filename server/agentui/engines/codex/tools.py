"""Describes codex's tool calls, and checks their permissions."""

import json
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentui.engines import diffs, permissions
from agentui.engines.active_turn import ActiveTurn, format_tool_title
from agentui.engines.codex.options import COMMAND_PREFIX
from agentui.engines.process.jsonrpc import RpcAdapter
from agentui.protocol.events import Answer, Choice, Option, ToolCall, ToolResult
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json

# Maps an item type to its display name and the field that contains its title.
TOOL_ITEM_TYPES = {
    "commandExecution": ("Shell", "command"),
    "fileChange": ("Edit", ""),
    "mcpToolCall": ("MCP", "tool"),
    "collabAgentToolCall": ("Agent", "prompt"),
    "webSearch": ("WebSearch", "query"),
    "imageView": ("ViewImage", "path"),
    "sleep": ("Sleep", ""),
}
_SHELLS = {"sh", "bash", "zsh", "dash"}


def describe_tool_call(launch: LaunchConfig, item: Json) -> ToolCall:
    name, title_field = TOOL_ITEM_TYPES[item["type"]]
    subject, tool_input, diff = item.get(title_field) or "", {}, None
    if name == "Shell":
        subject = _unwrap_shell_command(subject)
        tool_input = {"command": subject, "cwd": item.get("cwd")}
    elif name == "Edit":
        subject = ", ".join(
            diffs.format_path_label(launch.root, path) for path in _list_changed_paths(item)
        )
        diff = "".join(_build_diff(launch, change) for change in item["changes"])
    elif name == "MCP":
        subject, tool_input = f"{item['server']} {subject}", {"arguments": item.get("arguments")}
    return ToolCall(
        call=item["id"],
        name=name,
        title=format_tool_title(launch, subject),
        input=tool_input,
        diff=diff,
    )


def parse_tool_result(item: Json) -> ToolResult:
    status = item.get("status")
    details = item.get("error") or item.get("result")
    output = item.get("aggregatedOutput") or (json.dumps(details) if details else "")
    return ToolResult(
        call=item["id"],
        output=output or ("Not allowed." if status == "declined" else ""),
        failed=status in ("failed", "declined"),
    )


def decide_permission(
    turn: ActiveTurn, request_id: object, method: str, params: Json, item: Json, adapter: RpcAdapter
) -> bool:
    """Respond to a request about `item`, from the agent's permission or by asking the user."""
    launch, response_field = turn.request.launch, "decision"
    match method:
        case "item/commandExecution/requestApproval":
            command_item = {**params, "type": "commandExecution", "id": params["itemId"]}
            tool = describe_tool_call(launch, command_item)
        case "item/fileChange/requestApproval" if item:
            tool = describe_tool_call(launch, item)
        case "mcpServer/elicitation/request" if not _requests_input(params):
            subject = format_tool_title(launch, params.get("message", ""))
            tool, response_field = (
                ToolCall(call=str(request_id), name="MCP", title=subject),
                "action",
            )
        case "item/tool/requestUserInput":
            _ask_user(turn, request_id, params["questions"], adapter)
            return True
        case _:
            return False

    def reply(answer: Answer) -> None:
        if not answer.allow and answer.message and not turn.is_stopped:
            # A denial has no field for a reason, so the reason is sent as a steer.
            adapter.request(
                "turn/steer",
                threadId=params["threadId"],
                expectedTurnId=params["turnId"],
                input=[{"type": "text", "text": answer.message}],
            )
        adapter.respond(request_id, **{response_field: "accept" if answer.allow else "decline"})

    adapter.sequencer.run_in_thread(
        partial(_judge_request, turn, tool, params, item),
        lambda result: turn.request_approval(request_id, tool, result[0], reply, result[1]),
    )
    return True


def _judge_request(
    turn: ActiveTurn, tool: ToolCall, params: Json, item: Json
) -> tuple[permissions.Verdict, str | None]:
    """Return the verdict and the "Always allow" pattern."""
    launch = turn.request.launch
    if tool.name == "Edit":
        return permissions.judge_edit(launch, _list_changed_paths(item)), None
    if (
        tool.name == "Shell"
        and params.get("kind", "command") == "command"
        and params.get("command")
    ):
        return permissions.judge_shell(
            launch, tool.input["command"], turn.granted, params.get("cwd")
        )
    return permissions.judge_unlisted(launch, ""), None


def _ask_user(
    turn: ActiveTurn, request_id: object, questions: list[Json], adapter: RpcAdapter
) -> None:
    def reply(answer: Answer) -> None:
        answers_by_id = {
            question["id"]: answer.answers.get(question["question"]) for question in questions
        }
        adapter.respond(
            request_id,
            answers={
                question_id: {"answers": [text]}
                for question_id, text in answers_by_id.items()
                if text
            },
        )

    choices = [
        Choice(
            question=question["question"],
            header=question.get("header", ""),
            options=[
                Option(label=option["label"], description=option.get("description", ""))
                for option in question.get("options") or []
            ],
        )
        for question in questions
    ]
    turn.ask_user(request_id, choices, reply)


def _requests_input(elicitation: Json) -> bool:
    """An `elicitation` that requests no input is an approval request for an MCP tool."""
    return bool(elicitation.get("url") or elicitation.get("requestedSchema", {}).get("properties"))


def _unwrap_shell_command(command: str) -> str:
    """Strip the `/bin/bash -lc` wrapper. The model picks the shell, so it must be a system one."""
    with suppress(ValueError):
        shell, flag, script = shlex.split(command)
        is_system_path = str(Path(shell).parent) in (
            "/bin",
            "/usr/bin",
            "/usr/local/bin",
            "/opt/homebrew/bin",
        )
        if is_system_path and Path(shell).name in _SHELLS and flag in ("-c", "-lc"):
            return script.removeprefix(COMMAND_PREFIX)
    return command


def _list_changed_paths(item: Json) -> list[str]:
    path_pairs = [(change["path"], change["kind"].get("move_path")) for change in item["changes"]]
    return [path for pair in path_pairs for path in pair if path]


def _build_diff(launch: LaunchConfig, change: Json) -> str:
    label, text = diffs.format_path_label(launch.root, change["path"]), change["diff"]
    match change["kind"]["type"]:
        case "add":  # overwrites an existing file
            return diffs.build_unified_diff(
                label, diffs.read_current_text(launch.cwd / change["path"]) or "", text
            )
        case "delete":
            return diffs.build_unified_diff(label, text, "")
    return f"--- a/{label}\n+++ b/{label}\n{text.rstrip()}\n"
