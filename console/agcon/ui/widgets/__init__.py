"""Widgets that know nothing of agents. Each draws only the rows that are in view."""
