"""A conversation as text, however long it is."""
