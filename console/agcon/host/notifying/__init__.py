"""Reaching an operator who has no console open."""
