"""What a project may run or access, and which of its files need approval."""
