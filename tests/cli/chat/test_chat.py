import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from agentui.cli.chat.markdown import MarkdownStream, RenderedMarkdown
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.terminal import Terminal


@pytest.mark.project("agents: [{id: BOSS, permission: ask}, {id: API, parents: [BOSS]}]")
def test_a_terminal_chat_streams_completes_approves_and_stops(server, model):
    (server.root / "pantry.py").touch()
    write = ToolUse("Write", {"file_path": str(server.root / "new.txt"), "content": "fresh\n"})
    model.push(
        Reply(
            Text("A **bold** Vec<T> \x1b]0;owned\x07 start "), hold := Hold(), Text("end"), write
        ),
        Reply(Text('<dispatch agent="API">Build it</dispatch>')),
        Reply(Text("Built")),
        Reply(Text("All done")),
        Reply(Text("Slowly "), Hold()),
    )
    with Terminal(server, "chat") as terminal:
        terminal.wait_for_text("BOSS · claude · ask · Shift-Tab")
        terminal.type("\x1b[Z")
        terminal.wait_for_text("claude · plan · Shift-Tab")
        terminal.type("\x1b[Z")
        terminal.wait_for_text("claude · ask · Shift-Tab")
        terminal.type("Read @pant")
        terminal.wait_for_text("@pantry.py")
        terminal.type("\t\r")
        terminal.wait_for_text("A bold Vec<T> ␛]0;owned␇ start")
        assert "Read @pantry.py" in model.main_requests[0].last_user_text
        hold.release()
        terminal.wait_for_text("[N]o")
        assert "+fresh" in terminal.text
        terminal.type("y\r")
        terminal.wait_for_text("All done")
        terminal.wait_for_prompt("BOSS>")
        assert "dispatch API: Build it" in terminal.text
        assert "API ok: Built" in terminal.text
        assert (server.root / "new.txt").read_text() == "fresh\n"

        terminal.type("\x1b[A")
        terminal.wait_for_prompt("BOSS> Read @pantry.py")
        terminal.type("\r")
        terminal.wait_for_text("Slowly")
        terminal.type("\x03")
        terminal.wait_for_text("BOSS cancelled (stopped)")
        terminal.wait_for_prompt("BOSS>")
        terminal.type("/focus api\r")
        terminal.wait_for_prompt("API>")
        terminal.type("\x04")
        assert terminal.wait_for_exit() == 0
        assert b"\x1b]0;" not in terminal.raw


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_a_plain_chat_writes_no_escape_sequence(server):
    with Terminal(server, "chat", "--plain") as terminal:
        terminal.type("/dispatch boss /etc/hosts\n/summary\n/save\n/reset\n/model a b\n/exit\n")
        assert terminal.wait_for_exit() == 0
        for expected in ("[Glob *]", "user       /etc/hosts", "Started a new", "not the name"):
            assert expected in terminal.text
        assert b"\x1b" not in terminal.raw
    assert "/etc/hosts" in next(server.root.glob("BOSS-*.md")).read_text()


@given(st.lists(st.sampled_from(["a", "\n", "\n\n", "```", "~~~", " "])))
def test_a_stream_returns_all_of_its_text_once(pieces):
    stream, blocks = MarkdownStream(), []
    for piece in pieces:
        stream.tail += piece
        blocks.append(stream.pop_finished_blocks())
    assert "".join(blocks) + stream.format_tail() == "".join(pieces)


@given(st.lists(st.sampled_from(["\x1b[2J", "&#27;", "&#13;", "\x9b", "\r", "[a](b)", "`", "\n"])))
def test_rendered_markdown_has_no_control_characters(pieces):
    console = Console(file=io.StringIO())
    console.print(RenderedMarkdown("".join(pieces)))
    assert console.file.getvalue().replace("\n", "").isprintable()
