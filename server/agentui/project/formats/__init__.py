"""Parsing, validating and editing YAML and front matter."""
