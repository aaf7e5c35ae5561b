"""`project.yaml`, `registry.yaml` and agent files: their schemas, loaders and edits."""
