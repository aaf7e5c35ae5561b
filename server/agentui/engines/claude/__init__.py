"""Claude Code, driven through its stream-json protocol."""
