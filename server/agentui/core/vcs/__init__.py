"""Worktrees, merges and changed files."""
