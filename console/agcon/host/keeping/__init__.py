"""Stored conversations: searching, summing up, importing and deleting them."""
