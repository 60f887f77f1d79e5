"""The background process that owns executions and the log."""
