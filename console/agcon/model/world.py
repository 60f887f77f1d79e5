"""What the built-in agent is told about its surroundings, and the one renderer of it."""

from typing import Literal

from agcon.model.base import Frozen


class Place(Frozen):
    """An environment in which commands run."""

    directory: str
    shell: str
    status: Literal["ready", "starting"]


class World(Frozen):
    environments: dict[str, Place]
    date: str
    time_zone: str
    network: str
    files: str


def describe_world(world: World, baseline: World | None = None) -> str:
    """The whole state, or with a baseline only its differences. Empty if there are none."""
    names = sorted(world.environments.keys() | (baseline.environments if baseline else {}).keys())
    lines = [_environment_line(name, world, baseline, named=len(names) > 1) for name in names]
    for field in ("date", "time_zone", "network", "files"):
        label, value = field.replace("_", " "), getattr(world, field)
        if baseline is None:
            lines.append(f"{label}: {value}")
        elif value != getattr(baseline, field):
            lines.append(f"{label} (changed): {value}")
    return "\n".join(line for line in lines if line)


def _environment_line(name: str, world: World, baseline: World | None, *, named: bool) -> str:
    """A lone environment goes without a name, so it is given one when a second appears."""
    label = f"environment {name}" if named else "environment"
    place = world.environments.get(name)
    if place is None:
        return f"{label} (removed)"
    value = f"directory {place.directory}, shell {place.shell}, {place.status}"
    if baseline is None:
        return f"{label}: {value}"
    if name not in baseline.environments:
        return f"{label} (new): {value}"
    if place != baseline.environments[name]:
        return f"{label} (changed): {value}"
    if named and len(baseline.environments) == 1:
        return f"{label} (unchanged, the one in use so far): {value}"
    return ""
