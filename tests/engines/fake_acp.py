"""A fake ACP agent for cases that no pinned CLI produces. The prompt's last word selects one.

The messages of copilot 1.0.102, kimi 2.12.0 and qwen 0.35.1 have the shapes that those send.
"""

import json
import os
import signal
import sys


def send_message(**message):
    print(json.dumps(message, ensure_ascii=False), flush=True)


def build_message_chunk(text, session="s", **extra_fields):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"text": text}, **extra_fields}
    return {"method": "session/update", "params": {"sessionId": session, "update": update}}


def request_permission(text, labels):
    """Returns the selected option's id, or "interrupted" if the prompt is cancelled first."""
    options = [{"optionId": f"id-{label}", "name": label, "kind": "allow_once"} for label in labels]
    options.append({"optionId": "skip", "name": "Skip", "kind": "reject_once"})
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    call = {"toolCallId": "1", "title": "AskUserQuestion", "content": content}
    params = {"sessionId": "s", "options": options, "toolCall": call}
    send_message(id=0, method="session/request_permission", params=params)
    if (message := json.loads(sys.stdin.readline())).get("method") == "session/cancel":
        sys.stdin.readline()
        return "interrupted"
    return message["result"]["outcome"].get("optionId")


def send_copilot_event(level, **data):
    if f"session.{level}" in subscriptions:
        params = {"sessionId": "s", "type": f"session.{level}", "data": data}
        send_message(method="github.com/copilot/sessionEvent", params=params)
    send_message(**build_message_chunk(f"{level.capitalize()}: {data['message']}"))


def start_tool_call():
    update = {"sessionUpdate": "tool_call", "toolCallId": "1", "status": "in_progress"}
    send_message(method="session/update", params={"sessionId": "s", "update": update})


for request in map(json.loads, sys.stdin):
    result = {"sessionId": "s"}
    if request.get("method") == "initialize":
        extensions = request["params"]["clientCapabilities"].get("_meta", {})
        subscriptions = extensions.get("github.com/copilot", {}).get("events", [])
    elif request.get("method") == "session/load":
        send_message(**build_message_chunk("replayed"))
    elif request.get("method") == "session/prompt":
        result = {"stopReason": "end_turn"}
        prompt = request["params"]["prompt"][0]["text"]
        match prompt.split()[-1]:
            case _ if prompt.startswith("You asked:"):
                send_message(**build_message_chunk(prompt))
            case "noise":
                print("x" * 1_000_000, file=sys.stderr)
                print("not JSON")
                send_message(method="_new/event", params={"padding": "x" * 5_000_000})
                send_message(id=1, method="fs/read_text_file", params={})
                assert "error" in json.loads(sys.stdin.readline())
                send_message(**build_message_chunk("a sub-agent's", session="other"))
                line = (
                    json.dumps(build_message_chunk("Việt 🎉", messageId="1"), ensure_ascii=False)
                    + "\n"
                )
                for byte in line.encode():
                    os.write(1, bytes([byte]))
                send_message(**build_message_chunk("second", messageId="2"))
            case "request-then-exit":
                call = {"toolCallId": "1", "kind": "execute", "rawInput": {"command": "make"}}
                options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
                params = {"sessionId": "s", "options": options, "toolCall": call}
                send_message(id=0, method="session/request_permission", params=params)
                send_message(**build_message_chunk("after the request"))
                sys.exit(1)
            case "refusal":
                result = {"stopReason": "refusal"}
            case "kimi-question":
                if (
                    selected_option_id := request_permission(
                        "Which database?", ["Postgres", "SQLite"]
                    )
                ) == "interrupted":
                    result = {"stopReason": "cancelled"}
                else:
                    send_message(**build_message_chunk(f"selected {selected_option_id}"))
            case "qwen-questions":
                hint = "To reply in chat, cancel this request and send your answer as a message."
                request_permission(f"Which database?\n\nWhich port?\n\n{hint}", [])
            case word if word.startswith("copilot-"):
                status = int(word.removeprefix("copilot-"))
                send_copilot_event("info", infoType="model_retry", message="Retrying...")
                send_copilot_event("error", statusCode=status, message=f"{status} No luck.")
            case "quote-error":
                send_message(**build_message_chunk("Error: 401 Authentication failed."))
            case "empty":
                send_message(**build_message_chunk(""))
            case "freeze":
                start_tool_call()
                os.kill(os.getpid(), signal.SIGSTOP)
            case "long-command":
                start_tool_call()
                os.system("sleep 2")  # during which it reads no request
            case _:
                send_message(**build_message_chunk("ok"))
    send_message(id=request.get("id"), result=result)
