"""A fake claude for failures that the real CLI cannot reproduce. The prompt selects one."""

import json
import os
import signal
import sys
import time

VERSION = os.environ.get("FAKE_VERSION", "9.0.0")


def send_message(**message):
    for byte in json.dumps(message, ensure_ascii=False).encode() + b"\n":
        os.write(1, bytes([byte]))


def handle_prompt(prompt):
    send_message(type="system", subtype="init", session_id=f"session-{os.getpid()}")
    send_message(type="system", subtype="status", status="requesting")
    if prompt == "noise":
        sys.stderr.write("warning\n" * 130_000)
        print("Update available!\n[1, 2]\n", flush=True)
        send_message(type="novelty")
        send_message(type="system", subtype="novelty")
        send_message(type="control_request", request_id="r", request={"subtype": "novelty"})
        assert json.loads(input())["response"]["subtype"] == "error"
    delta = {"type": "content_block_delta", "delta": {"text": "Tiếng Việt 日本語 🎉"}}
    if prompt == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send_message(type="stream_event", event=delta)
    if prompt == "hang":
        time.sleep(100)
    if prompt == "crash":
        sys.exit("out of memory")
    if prompt == "nonsense":
        send_message(type="assistant")


if "--version" in sys.argv:
    sys.exit(print(VERSION, "(Claude Code)"))
if option := os.environ.get("FAKE_UNKNOWN_OPTION"):
    sys.exit(f"error: unknown option '{option}'")
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "user":
        handle_prompt(message["message"]["content"])
        send_message(
            type="result", user_message_uuids=[message["uuid"]], usage={"output_tokens": 3}
        )
    else:
        send_message(type="control_response", response={**message, "subtype": "success"})
