"""A terminal console for people who operate AI agents. The public names are in `agcon.sdk`."""

__version__ = "0.1.0"
