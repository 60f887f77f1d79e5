"""The append-only event log, and the files beside it."""
