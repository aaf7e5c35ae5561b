import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentui.protocol import masking
from agentui.protocol.masking import mask_secrets, register_secrets
from agentui.protocol.text import summarize_line, truncate_middle
from tests.support.secrets import create_private_key, create_random_text, find_fragments

VALUE = create_random_text(1, 120)
KEY = create_private_key([VALUE[:60], VALUE[60:]])
FORMS = {
    **{f"{prefix}{VALUE}": "[masked]" for prefix in ("sk-ant-", "ghp_", "xoxb-", "AIza", "npm_")},
    KEY: "[masked]",
    KEY.replace("\n", "\\n"): "[masked]",
    f"eyJ{VALUE[:30]}.{VALUE[30:70]}.{VALUE[70:]}": "[masked]",
    f"Authorization: Bearer {VALUE}": "Authorization: Bearer [masked]",
    f"postgres://shop:{VALUE}@db/shop": "postgres://shop:[masked]@db/shop",
    f"DEPLOY_TOKEN={VALUE}": "DEPLOY_TOKEN=[masked]",
    f'{{"api_key": "{VALUE}"}}': '{"api_key": "[masked]"}',
    f"--password={VALUE[3:15]}": "--password=[masked]",
    f"password: '{VALUE[3:12]} {VALUE[12:20]}'": "password: '[masked]'",
    f"line\\nsk-{VALUE}": "line\\n[masked]",
    f"\x1b[31msk-{VALUE}": "\x1b[31m[masked]",
}


@pytest.fixture
def registered_value(monkeypatch):
    monkeypatch.setattr(masking, "_registered_values", set())
    register_secrets([VALUE, "a"])
    return VALUE


@pytest.mark.parametrize(("text", "expected"), FORMS.items(), ids=range(len(FORMS)))
def test_the_whole_secret_is_masked_and_nothing_else(text, expected):
    assert mask_secrets(f"Use {text} now") == f"Use {expected} now"
    assert mask_secrets(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Merge task-ABC-123-rename-the-billing-module-again at 9858962f00d1e5c0ffee",
        "Set TOKEN=$GITHUB_TOKEN, max_tokens=100000000000 and password=<yours>",
        "token = read_token(file); if password == other: see http://localhost:8080/a@b",
        "Open http://localhost:80…",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert mask_secrets(text) == text


@given(st.sampled_from(list(FORMS)), st.integers(0, 900), st.sampled_from(["x ", "  "]))
def test_a_summary_shows_no_part_of_a_secret_wherever_it_is_truncated(text, offset, padding):
    assert not find_fragments(VALUE, summarize_line(f"{(padding * 450)[:offset]} {text}"))


@given(st.sampled_from(list(FORMS)), st.integers(1, 200))
def test_a_secret_that_was_truncated_earlier_is_masked(text, length):
    assert not find_fragments(VALUE, mask_secrets(f"{text[:length]}…"))


@given(st.sampled_from([KEY, f"sk-{VALUE}"]), st.integers(2, 120))
def test_a_secret_whose_middle_was_cut_is_masked(text, limit):
    assert not find_fragments(VALUE, mask_secrets(truncate_middle(text, limit)))


def test_the_last_lines_of_a_private_key_are_masked():
    assert mask_secrets(f"tail:{KEY[50:]}.") == "tail:[masked]."


def test_a_registered_value_is_masked_whole_or_truncated(registered_value):
    text = f"a {registered_value} and {registered_value[:9]}… but {registered_value[:7]}!"
    assert mask_secrets(text) == f"a [masked] and [masked]… but {registered_value[:7]}!"


@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "sk-", "_sk-", "eyJ-", "://a:", "://a:1", "Bearer ", "token=", "password='"),
        *("-----BEGIN ", KEY[:32], "a-----END ", " …]\n", VALUE[:6]),
    ],
)
def test_masking_takes_linear_time(registered_value, unit):
    def measure_cpu_seconds(length):
        text, start = unit * (length // len(unit)), time.thread_time()
        mask_secrets(text)
        return time.thread_time() - start

    # Sixteen times the text would take 256 times as long in quadratic time.
    assert measure_cpu_seconds(80_000) < 80 * max(measure_cpu_seconds(5_000), 0.002)
