"""Describes claude's tool calls, and checks their permissions."""

import os
from dataclasses import replace
from pathlib import Path

from agentui.engines import diffs, permissions
from agentui.engines.active_turn import ActiveTurn, format_tool_title
from agentui.engines.claude import options
from agentui.engines.ripgrep import parse_search
from agentui.protocol.events import Answer, Choice, Option, ToolCall, ToolResult
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json

_EDIT_TOOLS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
_PATH_PARAMETERS = {**_EDIT_TOOLS, "Read": "file_path"}
_TITLE_PARAMETERS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "description",
)

_HOOKED_TOOLS = "|".join(["Bash", "Grep", *_PATH_PARAMETERS])
HOOKS = {"PreToolUse": [{"matcher": _HOOKED_TOOLS, "hookCallbackIds": ["mode"]}]}
FORCE_APPROVAL = {
    "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}
}


def describe_tool_call(launch: LaunchConfig, call_id: str, name: str, tool_input: Json) -> ToolCall:
    """`tool_input` comes directly from the model: the CLI has not validated it yet."""
    string_inputs = {key: value for key, value in tool_input.items() if isinstance(value, str)}
    subject = next(
        (
            string_inputs[key]
            for key in (*_TITLE_PARAMETERS, *string_inputs)
            if key in string_inputs
        ),
        "",
    )
    diff = None
    if name in ("Edit", "Write") and "file_path" in string_inputs:
        diff = _build_diff(
            launch, name, string_inputs, replace_all=tool_input.get("replace_all") is True
        )
    return ToolCall(
        call=call_id,
        name=name,
        title=format_tool_title(launch, subject),
        input=tool_input,
        diff=diff,
    )


def parse_tool_result(block: Json) -> ToolResult:
    content = block.get("content") or ""
    if not isinstance(content, str):
        content = "\n".join(part.get("text", f"[{part.get('type')}]") for part in content)
    return ToolResult(call=block["tool_use_id"], output=content, failed=bool(block.get("is_error")))


def check_tool_use(turn: ActiveTurn, tool_use: Json) -> Json:
    """Respond to `HOOKS`: force a `can_use_tool` request if the policy does not allow the call.

    claude would otherwise read any project file, and run its own list of read-only commands.
    An empty response leaves the call to claude's checks and the user's `ask` and `deny` rules.
    """
    if tool_use.get("permission_mode") != "default":  # a sub-agent's mode may auto-approve `rm -rf`
        return FORCE_APPROVAL
    name, tool_input, cwd = tool_use["tool_name"], tool_use["tool_input"], Path(tool_use["cwd"])
    if name in _PATH_PARAMETERS:
        path = _resolve_path(cwd, tool_input[_PATH_PARAMETERS[name]])
        # Outside the project claude asks by itself, except for its memory and saved tool output.
        if not (
            permissions.is_inside_project(turn.request.launch, [path])
            or permissions.is_credential_file(path)
        ):
            return {}
    return {} if _judge_call(turn, name, tool_input, cwd)[0] == "allow" else FORCE_APPROVAL


def _judge_call(
    turn: ActiveTurn, name: str, tool_input: Json, cwd: Path
) -> tuple[permissions.Verdict, str | None]:
    """Return the verdict and the "Always allow" pattern. `cwd` follows the model's `cd`."""
    launch = turn.request.launch
    if name == "Bash":
        if not permissions.may_run(launch, tool_input["command"]):
            return "deny", None
        return permissions.judge_shell(launch, tool_input["command"], turn.granted, str(cwd))
    if name == "Grep":
        search = parse_search(tool_input, hidden=True)
        paths = [_resolve_path(cwd, path) for path in search.paths or ["."]]
        return replace(search, paths=paths).judge(launch), None
    if name in _PATH_PARAMETERS:
        judge = permissions.judge_edit if name in _EDIT_TOOLS else permissions.judge_read
        return judge(launch, [_resolve_path(cwd, tool_input[_PATH_PARAMETERS[name]])]), None
    return permissions.judge_other(launch, name), None


def _resolve_path(cwd: Path, path: str) -> str:
    return str(cwd / os.path.expanduser(path.strip()))  # noqa: PTH111


def judge_request(
    turn: ActiveTurn, request: Json, cwd: Path
) -> tuple[permissions.Verdict, str | None]:
    """Return the verdict and the "Always allow" pattern for a `can_use_tool` request."""
    launch, name = turn.request.launch, request["tool_name"]
    # The reason may be a user's `ask` rule, or the CLI's check for sensitive paths.
    reason = request.get("decision_reason_type")
    matches_ask_rule = reason == "rule" or "matched_ask_rule" in request
    is_flagged = launch.permission != "full" and (
        reason == "safetyCheck" or "blocked_path" in request
    )
    is_plan_mode = launch.permission == "plan"
    verdict, pattern = _judge_call(turn, name, request["input"], cwd)
    if verdict != "ask" or matches_ask_rule or reason == "safetyCheck":
        pattern = None
    if name == "Bash" and is_plan_mode and is_flagged:
        verdict = "deny"
    # In `plan` our own `ask` rule matches every edit, and a command that would ask is denied.
    is_plan_verdict = is_plan_mode and name in ("Bash", *_EDIT_TOOLS)
    if verdict == "allow" and (matches_ask_rule or is_flagged) and not is_plan_verdict:
        verdict = "ask"
    return verdict, pattern


def build_permission_response(turn: ActiveTurn, tool: ToolCall, answer: Answer) -> Json:
    if not answer.allow:
        return {"behavior": "deny", "message": answer.message or "The person said no."}
    tool_input = tool.input
    if tool.name == "AskUserQuestion":
        tool_input = {**tool_input, "answers": answer.answers}
    response: Json = {"behavior": "allow", "updatedInput": tool_input}
    if answer.always and turn.granted:
        # For this process only. The CLI's own suggestion would be saved in the project.
        rules = [{"toolName": "Bash", "ruleContent": options.format_command_rule(turn.granted[-1])}]
        response["updatedPermissions"] = [
            {"type": "addRules", "rules": rules, "behavior": "allow", "destination": "session"}
        ]
    return response


def is_tool_listed(launch: LaunchConfig, name: str) -> bool:
    """`--tools` covers only built-in tools. `mcp__server` matches all of that server's tools."""
    if launch.tools is None or not name.startswith("mcp__"):
        return True
    return any(
        name == entry or name.startswith(entry.removesuffix("__*") + "__") for entry in launch.tools
    )


def parse_choice(question: Json) -> Choice:
    return Choice(
        question=question["question"],
        header=question.get("header", ""),
        options=[
            Option(label=option["label"], description=option.get("description", ""))
            for option in question.get("options", [])
        ],
        multiple=bool(question.get("multiSelect")),
    )


def _build_diff(
    launch: LaunchConfig, name: str, tool_input: dict[str, str], replace_all: bool
) -> str:
    path = tool_input["file_path"]
    before = diffs.read_current_text(launch.cwd / path)
    old, new = tool_input.get("old_string", ""), tool_input.get("new_string", "")
    if name == "Write":
        before, after = before or "", tool_input.get("content", "")
    elif before and old and old in before:
        after = before.replace(old, new, -1 if replace_all else 1)
    else:
        before, after = old, new
    return diffs.build_unified_diff(diffs.format_path_label(launch.root, path), before, after)
