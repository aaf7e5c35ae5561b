"""Installing, testing, packing and exporting teams and skills."""
