"""The operating system: processes, paths and files."""
