"""Colour themes for agcon, one TOML file each."""
