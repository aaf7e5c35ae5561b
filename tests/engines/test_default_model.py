"""Every CLI saves a model or effort with its session. Unsetting one must restore the default."""

import json

import pytest

from tests.engines.driver import open_chat, open_harness

pytestmark = pytest.mark.timeout(300)


def configure_claude(harness, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"model": "haiku"}')
    return "opus"


def configure_grok(harness, home):
    file, effort_setting = home / harness.settings, "supports_reasoning_effort = true\n"
    text = file.read_text().replace("[model.mock]\n", f"[model.mock]\n{effort_setting}")
    big_model_section = (
        f'[model.big]\nmodel = "big"\nbase_url = "{harness.model.url}/v1"\nenv_key = "MOCK_KEY"\n'
    )
    file.write_text(
        f'models.default_reasoning_effort = "medium"\n{text}{big_model_section}{effort_setting}'
    )
    return "big"


def configure_opencode(harness, home):
    file = home / harness.settings
    settings = json.loads(file.read_text())
    settings["provider"]["mock"]["models"] = {name: {"reasoning": True} for name in ("mock", "big")}
    file.write_text(json.dumps(settings))
    return "mock/big"


# Each prepares the user's settings, and returns a model that is not the default.
CONFIGURE_BY_ENGINE = {
    "claude": configure_claude,
    "codex": lambda harness, home: "big",
    "grok": configure_grok,
    "opencode": configure_opencode,
}


async def get_request_settings(harness, chat, **launch):
    """Runs a turn, and returns the model and effort of its request."""
    chat.update_launch(**launch)
    await chat.run_turn()
    body = harness.model.requests[-1].body
    reasoning_options = body.get("output_config") or body.get("reasoning") or {}
    return body["model"], reasoning_options.get("effort") or body.get("reasoning_effort")


@pytest.mark.parametrize("name", CONFIGURE_BY_ENGINE)
async def test_an_unset_model_or_effort_is_the_default_in_the_same_conversation(name, tmp_path):
    with open_harness(name, tmp_path) as harness:
        other_model = CONFIGURE_BY_ENGINE[name](harness, tmp_path / "home")
        async with open_chat(harness, tmp_path) as chat:
            await chat.run_turn("Remember the walrus.")
            default = await get_request_settings(harness, chat)
            model, effort = await get_request_settings(
                harness, chat, model=other_model, effort="high"
            )
            assert model != default[0] and effort == "high" != default[1]
            assert await get_request_settings(harness, chat, effort=None) == (model, default[1])
            assert await get_request_settings(harness, chat, model=None) == default
            assert "walrus" in harness.get_request_text()


async def test_an_effort_that_cannot_be_unset_starts_a_new_session(tmp_path):
    """grok has no value for a model whose default is to send no effort."""
    with open_harness("grok", tmp_path) as harness:
        configure_grok(harness, harness.home)
        file = harness.home / harness.settings
        file.write_text(file.read_text().partition("\n")[2])
        async with open_chat(harness, tmp_path) as chat:
            assert await get_request_settings(harness, chat, effort="high") == ("mock", "high")
            chat.update_launch(effort=None)
            assert (await chat.run_turn(state="error")).outcome.failure == "lost_session"
