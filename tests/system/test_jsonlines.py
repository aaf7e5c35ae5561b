import json

from hypothesis import given
from hypothesis import strategies as st

from agentui.system.jsonlines import Decoder


def decode(*chunks):
    messages = []
    decoder = Decoder(messages.append)
    for chunk in chunks:
        decoder.feed(chunk)
    return messages


texts = st.text('a\n"\\ế\u2028🎉', max_size=8)


@given(st.lists(st.dictionaries(texts, texts, max_size=2), max_size=4), st.integers(1, 40))
def test_any_chunk_size_gives_the_same_messages(messages, size):
    data = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages).encode()
    assert (
        decode(*(data[offset : offset + size] for offset in range(0, len(data), size))) == messages
    )


def test_other_lines_are_skipped():
    assert decode(b'hello\n\n[1]\n{"a":\n', b"[" * 100_000, b'\n{"a": 1}\r\n') == [{"a": 1}]


def test_invalid_unicode_is_replaced_and_valid_unicode_is_kept():
    line = rb'{"\udc00": ["\ud83c", "\ud83c\udf89", "\\ud83c", "' + b'\xff"]}\n'
    assert decode(line) == [{"\ufffd": ["\ufffd", "🎉", "\\ud83c", "\ufffd"]}]
