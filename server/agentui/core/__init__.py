"""The application logic. pyproject.toml lists the layers of its packages."""
