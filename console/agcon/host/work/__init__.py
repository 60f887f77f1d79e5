"""Executions: running them, pausing them for the operator, and recovering them."""
