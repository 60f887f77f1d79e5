"""A conversation's files: listing, reading, snapshots, diffs and restoring."""
