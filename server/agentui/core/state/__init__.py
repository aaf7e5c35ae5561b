"""The in-memory state that tasks and turns share, and its persistence."""
