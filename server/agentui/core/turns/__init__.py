"""Running one turn: its prompt, its engine, the tags in its reply, and verification."""
