"""The codex CLI, through `codex app-server`."""
