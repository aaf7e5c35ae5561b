"""Runs turns on other machines: the controller, the worker, and their messages."""
