"""The two ways in which reaching a tool goes wrong. Promise two turns on the difference."""


class RefusedError(Exception):
    """The request never arrived, or was turned down. Nothing has happened."""


class UnansweredError(Exception):
    """The request went out and no answer came. It may have been carried out."""
