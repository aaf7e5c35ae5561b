"""CLIs that implement the Agent Client Protocol."""
