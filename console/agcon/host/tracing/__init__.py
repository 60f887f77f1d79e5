"""Traces for clients, and spans for a collector."""
