import os
import re

from hypothesis import given
from hypothesis import strategies as st

from agentui.engines.diffs import build_unified_diff, read_current_text

lines = st.lists(st.sampled_from(["a", "b", "c", ""]), max_size=20)


def apply_diff(old, diff):
    new, index = [], 0
    for line in diff.split("\n")[2:-1]:
        if header := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(header[1]) - (header[2] != "0")
            new, index = new + old[index:start], start
            continue
        if line[0] != "+":
            assert old[index] == line[1:]
            index += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[index:]


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


@given(lines, lines, lines, lines)
def test_a_diff_turns_the_old_text_into_the_new(head, before, after, tail):
    old, new = head + before + tail, head + after + tail
    assert apply_diff(old, build_unified_diff("f", join_lines(old), join_lines(new))) == new


def test_a_large_rewrite_is_one_hunk():
    old = [str(number % 7) for number in range(20_000)]
    diff = build_unified_diff("f", join_lines(old), join_lines(old[::-1][1:]))
    assert diff.count("@@ -") == 1 and apply_diff(old, diff) == old[::-1][1:]


def test_only_a_regular_file_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert [read_current_text(tmp_path / name) for name in ("pipe", ".", "new")] == [None, None, ""]
