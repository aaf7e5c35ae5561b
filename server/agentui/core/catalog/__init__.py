"""The projects that the server runs, their slugs, and what the user has approved."""
