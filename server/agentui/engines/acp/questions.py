"""ACP has no request for a question, so agents send one as a permission request."""

from agentui.protocol.events import Choice, Option
from agentui.system.jsonlines import Json


def parse_question(request: Json) -> Choice | None:
    """The question in a permission request, or `None` if the request is a yes-or-no approval.

    Each answer is an `allow_once` option. qwen offers no way to allow when it has several
    questions or a multiple selection, and expects the answer as the next prompt.
    """
    answers = list_options(request, "allow_once")
    if len(answers) == 1 or (not answers and list_options(request, "allow_always")):
        return None
    call = request["toolCall"]
    blocks = [block for block in call.get("content") or [] if block.get("type") == "content"]
    text = "\n\n".join(block["content"].get("text", "") for block in blocks)
    # qwen's instruction for clients without a text field does not apply here.
    text = text.partition("\n\nTo reply in chat, cancel this request")[0].strip()
    return Choice(
        question=text or call.get("title") or "Choose an option.",
        options=[Option(label=option["name"]) for option in answers],
    )


def list_options(request: Json, kind: str) -> list[Json]:
    return [option for option in request["options"] if option["kind"] == kind]


def select_option(options: list[Json]) -> Json:
    """The response's `outcome` for the first of `options`, or a cancellation if there is none."""
    if options:
        return {"outcome": "selected", "optionId": options[0]["optionId"]}
    return {"outcome": "cancelled"}
