import os

import pytest

from agentui.protocol.errors import Conflict, Invalid, Unwritable
from agentui.system.state_directory import ServerAddress, StateDirectory


@pytest.fixture
def state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(tmp_path / "deep" / "state"))
    return StateDirectory.locate()


def test_the_token_is_made_once_and_only_its_owner_can_read_it(state_directory):
    token = state_directory.load_token()
    assert len(token) >= 32
    assert StateDirectory.locate().load_token() == token
    assert state_directory.path.stat().st_mode & 0o777 == 0o700
    assert (state_directory.path / "token").stat().st_mode & 0o777 == 0o600


def test_a_token_in_the_environment_is_used_and_removed(state_directory, monkeypatch):
    monkeypatch.setenv("AGENTUI_TOKEN", "mine")
    assert state_directory.load_token() == "mine"
    assert "AGENTUI_TOKEN" not in os.environ


def test_a_token_file_saved_by_an_editor_reads_the_same(state_directory):
    (state_directory.path / "token").write_bytes(b"\xef\xbb\xbfmine \r\n")
    assert state_directory.load_token() == "mine"


@pytest.mark.parametrize("text", ["", "two words", "pässword", "a&b"])
def test_an_invalid_token_is_an_error_that_names_its_file(state_directory, text):
    (state_directory.path / "token").write_text(text)
    with pytest.raises(Invalid, match=str(state_directory.path / "token")):
        state_directory.load_token()


def test_a_file_at_the_state_directorys_path_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "state").touch()
    monkeypatch.setenv("AGENTUI_HOME", str(tmp_path / "state"))
    with pytest.raises(Unwritable, match="state"):
        StateDirectory.locate()


def test_one_server_locks_the_directory_and_publishes_its_address(state_directory):
    address = ServerAddress("http://127.0.0.1:1", "secret", 7)
    with state_directory.acquire_lock():
        state_directory.write_address(address)
        with (
            pytest.raises(Conflict, match="#token=secret"),
            state_directory.acquire_lock(link=True),
        ):
            pass
        with (
            pytest.raises(Conflict, match=r"at http://127.0.0.1:1\n"),
            state_directory.acquire_lock(),
        ):
            pass
        assert state_directory.find_running_server() == address
        assert (state_directory.path / "server.json").stat().st_mode & 0o777 == 0o600
    assert state_directory.find_running_server() is None


def test_the_stale_address_of_a_killed_server_is_ignored(state_directory):
    state_directory.write_address(ServerAddress("http://127.0.0.1:1", "secret", 7))
    assert state_directory.find_running_server() is None


def test_an_installed_copy_keeps_a_checkouts_projects_until_it_has_its_own(
    state_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("agentui.system.state_directory.CHECKOUT", None)
    own_registry, checkout_registry = (
        state_directory.path / "registry.yaml",
        tmp_path / "registry.yaml",
    )
    state_directory.load_token()
    assert (
        state_directory.get_default_registry()
        == state_directory.get_last_registry()
        == own_registry
    )
    checkout_registry.touch()
    state_directory.save_registry_path(checkout_registry)
    assert state_directory.get_default_registry() == checkout_registry
    own_registry.touch()
    assert (state_directory.get_default_registry(), state_directory.get_last_registry()) == (
        own_registry,
        checkout_registry,
    )
