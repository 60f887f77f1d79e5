"""Every conversation at once: as rows, or as tiles."""
