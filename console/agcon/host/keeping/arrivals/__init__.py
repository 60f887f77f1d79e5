"""Taking a JSONL export back in: receiving the file, checking it, and storing it."""
