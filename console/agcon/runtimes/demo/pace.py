"""How slowly the demo speaks and works."""

import contextlib

from agcon.model.base import Environment
from agcon.model.errors import SettingsError

PACE_VARIABLE = "AGCON_DEMO_PACE"
SLOWEST = 10


def pace_of(environment: Environment) -> float:
    """The factor on every delay: 1 is reading speed, and 0 is no delay."""
    given = environment.get(PACE_VARIABLE) or "1"
    with contextlib.suppress(ValueError):
        if 0 <= (pace := float(given)) <= SLOWEST:
            return pace
    raise SettingsError(
        f"{PACE_VARIABLE} is {given!r}. Set it to a number from 0 (no delay) to {SLOWEST}."
    )
