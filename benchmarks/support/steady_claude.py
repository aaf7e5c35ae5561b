"""A fake claude CLI, since fifty real ones cannot sustain this rate on a small machine.

It answers a message with 100 deltas a second. Each is 20 bytes: the time at which it was written.
"""

import json
import os
import sys
import time
import uuid

DELTAS_PER_SECOND, DURATION_SECONDS = 100, 60
SESSION_ID = str(uuid.uuid4())


def encode_line(**fields):
    fields |= {"session_id": SESSION_ID, "parent_tool_use_id": None, "uuid": SESSION_ID}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def encode_stream_event(**fields):
    return encode_line(type="stream_event", event=fields)


def stream_reply():
    os.write(1, encode_line(type="system", subtype="init", model="steady"))
    os.write(1, encode_stream_event(type="message_start", message={"id": "msg_1", "usage": {}}))
    os.write(
        1, encode_stream_event(type="content_block_start", index=0, content_block={"type": "text"})
    )
    # Encoded once, to leave CPU time for the server.
    delta_template = encode_stream_event(
        type="content_block_delta", index=0, delta={"type": "text_delta", "text": "%019d "}
    )
    start = time.monotonic()
    for index in range(DELTAS_PER_SECOND * DURATION_SECONDS):
        time.sleep(max(0, start + index / DELTAS_PER_SECOND - time.monotonic()))
        os.write(1, delta_template % time.monotonic_ns())


for request in map(json.loads, sys.stdin):
    if request["type"] == "user":
        stream_reply()
        break
    if request["type"] == "control_request":
        success = {"subtype": "success", "response": {"claude_code_version": "2.1.359"}}
        response = {**success, "request_id": request["request_id"]}
        os.write(1, encode_line(type="control_response", response=response))
