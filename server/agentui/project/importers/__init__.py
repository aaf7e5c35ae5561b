"""Importing agents, skills and rules that were written for other tools."""
