"""Finding adapters. Ours register through the same entry-point group as anyone's."""

import asyncio
from importlib.metadata import EntryPoint, entry_points

from agcon.model.errors import SettingsError, suggest
from agcon.runtimes.interface import Runtime

GROUP = "agcon.runtimes"


class Registry:
    """Lists runtimes without importing them, and makes each on first use."""

    def __init__(self) -> None:
        self._points: dict[str, set[EntryPoint]] = {}
        for point in entry_points(group=GROUP):
            self._points.setdefault(point.name, set()).add(point)
        self._made: dict[str, Runtime] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._points)

    def get(self, name: str) -> Runtime:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    async def close(self) -> None:
        await asyncio.gather(*(runtime.close() for runtime in self._made.values()))

    def _make(self, name: str) -> Runtime:
        if name not in self._points:
            raise SettingsError(f"Unknown runtime '{name}'. {suggest(name, self._points)}")
        point, *rivals = self._points[name]
        if rivals:
            claims = " and ".join(sorted(claim.value for claim in self._points[name]))
            raise SettingsError(f"Runtime '{name}' is claimed by {claims}. Uninstall one.")
        try:
            runtime = point.load()()
        except Exception as error:
            raise SettingsError(f"Runtime '{name}' ({point.value}) is broken: {error}") from error
        if not isinstance(runtime, Runtime):
            raise SettingsError(f"Runtime '{name}' ({point.value}) is not an agcon.sdk.Runtime.")
        return runtime
