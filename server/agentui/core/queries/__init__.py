"""Read-only views: runs, agents, transcripts and the file browser."""
