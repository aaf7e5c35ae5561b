import json
from dataclasses import asdict

from agentui.client.decoding import decode_event, decode_response
from agentui.protocol import codec
from agentui.protocol.engine_info import Capabilities, EngineInfo, ModelInfo
from agentui.protocol.events import (
    Answer,
    Artifact,
    Choice,
    Finding,
    Option,
    Proof,
    Question,
    ToolCall,
)
from agentui.protocol.responses import TaskTree


def build_task_tree(task_id, children=(), **fields):
    artifacts = [Artifact("a.md", "text")]
    return TaskTree(
        id=task_id,
        prompt="Go",
        attachments=[],
        result="",
        artifacts=artifacts,
        children=list(children),
        **fields,
    )


def test_a_nested_response_round_trips_with_its_key_order():
    proof = Proof(findings=[Finding(kind="debug", path="a.py", line=1, text="print()")])
    tree = build_task_tree("root", [build_task_tree("child", proof=proof, reason="check")])
    value = json.loads(codec.encode(tree))
    decoded = decode_response(TaskTree, value)
    assert decoded == tree
    assert json.dumps(asdict(decoded)) == json.dumps(value)


def test_a_tuple_field_round_trips():
    engine = EngineInfo(
        name="a", abilities=Capabilities(), installed=True, models=[ModelInfo(id="m", label="M")]
    )
    assert decode_response(EngineInfo, json.loads(codec.encode(engine))) == engine


def test_an_event_is_decoded_to_the_class_of_its_type():
    question = Question(
        id="q",
        kind="approval",
        title="Run it?",
        tool=ToolCall(call="c", name="Bash", title="ls", input={"command": ["ls", {"a": None}]}),
        choices=[Choice(question="Which?", options=[Option(label="One")])],
        answer=Answer(answers={"Which?": "One"}),
    )
    assert decode_event(json.loads(codec.encode(question))) == question


def test_an_event_type_that_a_newer_server_added_is_skipped():
    assert decode_event({"type": "added", "seq": 1}) is None
