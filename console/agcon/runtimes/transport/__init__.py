"""Plumbing that adapters share."""
