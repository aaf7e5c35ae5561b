"""Notifications, status files and run logs, and the deletion of old history."""
