"""Shared code for engines that run a CLI: the executable, the adapter and the process pool."""
