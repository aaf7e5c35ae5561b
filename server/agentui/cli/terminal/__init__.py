"""Rendering runs and asking questions on a terminal."""
