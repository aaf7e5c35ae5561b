"""Metrics, logs and traces for server operators, derived from the event log."""
