"""The Python API: a typed, async client of the server."""
