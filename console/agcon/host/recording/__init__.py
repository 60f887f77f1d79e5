"""Writing events to the log, and telling clients of them."""
