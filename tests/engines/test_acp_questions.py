"""A permission request that is really a question goes to the user, under `full` too."""

import pytest

from agentui.protocol.events import Choice, Option
from tests.engines.driver import open_fake_acp_chat


@pytest.fixture
async def chat(tmp_path):
    async with open_fake_acp_chat(tmp_path) as chat:
        yield chat


async def answer_and_get_reply(turn, text):
    [choice] = (await turn.wait_for_question()).choices
    await turn.answer(allow=text is not None, answers={choice.question: text} if text else {})
    assert (await turn.end()).state == "ok", turn.outcome
    [reply] = turn.list_messages()
    return reply


async def test_several_allow_once_options_become_a_question(chat):
    turn = chat.start_turn("kimi-question")
    question = await turn.wait_for_question()
    options = [Option(label="Postgres"), Option(label="SQLite")]
    assert question.kind == "question"
    assert question.choices == [Choice(question="Which database?", options=options)]
    assert await answer_and_get_reply(turn, "SQLite") == "selected id-SQLite"


async def test_a_skipped_question_selects_no_answer(chat):
    assert await answer_and_get_reply(chat.start_turn("kimi-question"), None) == "selected skip"


async def test_a_typed_answer_reaches_the_agent_before_it_continues(chat):
    reply = await answer_and_get_reply(chat.start_turn("kimi-question"), "DuckDB")
    assert "Which database?" in reply and "DuckDB" in reply


async def test_a_request_without_an_allow_option_accepts_a_typed_answer(chat):
    turn = chat.start_turn("qwen-questions")
    assert (await turn.wait_for_question()).choices == [
        Choice(question="Which database?\n\nWhich port?")
    ]
    assert "SQLite, 80" in await answer_and_get_reply(turn, "SQLite, 80")


async def test_an_agent_that_ends_its_turn_at_a_skip_is_told_to_continue(chat):
    assert "gave no answer" in await answer_and_get_reply(chat.start_turn("qwen-questions"), None)
