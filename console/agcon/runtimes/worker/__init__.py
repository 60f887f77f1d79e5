"""Running an engine in another process, so that its imports, floods and crashes stay there."""
