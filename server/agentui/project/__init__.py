"""Loading, validating, approving and editing the registry and a project's files."""
