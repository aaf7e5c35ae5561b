"""The user's edits: opening, adding and importing projects, and changing agents."""
