"""The types that all layers share: events, tasks, turns and tags. This package does no I/O."""
