"""The event log and all the SQL."""
