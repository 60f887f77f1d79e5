"""What an agent is told about its surroundings, and the one renderer of it."""

from typing import Literal

from agcon.model.base import Frozen

Network = Literal["ask", "auto", "closed"]
Files = Literal["ask", "auto", "each", "read", "workspace"]

_NETWORK = {
    "ask": "open to commands, each of which needs approval",
    "auto": "open",
    "closed": "closed by a sandbox",
}
_FILES = {
    "ask": "read the workspace freely; all else needs approval",
    "auto": "read and write",
    "each": "every command and patch needs approval",
    "read": "read only, in a sandbox",
    "workspace": "read anywhere and write the workspace, in a sandbox",
}


class Place(Frozen):
    """An environment in which commands run."""

    directory: str
    shell: str
    status: Literal["ready", "starting"]


class Confinement(Frozen):
    """A sandbox. Its roots are besides the environments and the system's own folders."""

    writes: bool
    readable_roots: tuple[str, ...] = ()
    writable_roots: tuple[str, ...] = ()


class World(Frozen):
    environments: dict[str, Place]
    date: str
    time_zone: str
    network: Network
    files: Files
    sandbox: Confinement | None = None
    """agcon's own, of which more is known."""


def describe_world(world: World, baseline: World | None = None) -> str:
    """The whole state, or with a baseline only its differences. Empty if there are none."""
    names = sorted(world.environments.keys() | (baseline.environments if baseline else {}).keys())
    lines = [_environment_line(name, world, baseline, named=len(names) > 1) for name in names]
    told = _facts(baseline) if baseline else None
    for label, value in _facts(world).items():
        if told is None:
            lines.append(f"{label}: {value}")
        elif value != told[label]:
            lines.append(f"{label} (changed): {value}")
    return "\n".join(line for line in lines if line)


def _facts(world: World) -> dict[str, str]:
    return {
        "date": world.date,
        "time zone": world.time_zone,
        "network": _NETWORK[world.network],
        "files": _in_sandbox(world, world.sandbox) if world.sandbox else _FILES[world.files],
    }


def _in_sandbox(world: World, sandbox: Confinement) -> str:
    readable = ", ".join(["system programs", "saved tool output", *sandbox.readable_roots])
    if sandbox.writes:
        writable = ", ".join(["the directories above", *sandbox.writable_roots])
        reach = f"write in {writable}; read {readable}"
    else:
        reach = f"read only: the directories above, {readable}"
    asks = "; commands and writes need approval" if world.files == "ask" else ""
    rest = "Nothing else is there, and each command has an empty /tmp and home of its own"
    return _on_one_line(f"in a sandbox; {reach}{asks}. {rest}")


def _environment_line(name: str, world: World, baseline: World | None, *, named: bool) -> str:
    """A lone environment goes without a name, so it is given one when a second appears."""
    label = f"environment {_on_one_line(name)}" if named else "environment"
    place = world.environments.get(name)
    if place is None:
        return f"{label} (removed)"
    value = _on_one_line(f"directory {place.directory}, shell {place.shell}, {place.status}")
    if baseline is None:
        return f"{label}: {value}"
    if name not in baseline.environments:
        return f"{label} (new): {value}"
    change = "unchanged" if place == baseline.environments[name] else "changed"
    if named and len(baseline.environments) == 1:
        return f"{label} ({change}, the one in use so far): {value}"
    return f"{label} (changed): {value}" if change == "changed" else ""


def _on_one_line(text: str) -> str:
    """A line break in a folder's name must not pass for another fact."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
