"""Importing only what is used of packages whose `__init__` re-exports hundreds of modules."""

import ast
import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import TypeGuard


def defer(packages: Iterable[str]) -> None:
    """From now on, a name that one of these packages re-exports is imported on first use."""
    sys.meta_path.insert(0, _Finder(frozenset(packages)))


class _Finder:
    def __init__(self, packages: frozenset[str]) -> None:
        self._packages = packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._packages else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _IndexLoader(name, spec.loader.path)
        return spec


class _IndexLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        run_whole = super().exec_module
        homes: dict[str, tuple[str, str]] = {}
        derived: set[str] = set()  # Constants that are made from re-exported names.
        rest: list[ast.stmt] = []
        for line in ast.parse(self.get_data(self.path)).body:
            if _re_exports(line):
                homes |= {a.asname or a.name: (f".{line.module}", a.name) for a in line.names}
            elif _mentions(line).isdisjoint({*homes, *derived}):
                rest.append(line)
            elif isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                derived.add(line.target.id)
            else:  # In this release it is more than an index.
                run_whole(module)
                return

        def look_up(name: str) -> object:
            if name in homes:
                home, original = homes[name]
                setattr(module, name, getattr(importlib.import_module(home, self.name), original))
            elif name in derived:
                run_whole(module)
            elif own_look_up:
                return own_look_up(name)
            else:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return vars(module)[name]

        own_look_up: Callable[[str], object] | None = None
        vars(module)["__getattr__"] = look_up  # What the rest imports may import from here.
        exec(compile(ast.Module(rest, []), self.path, "exec"), vars(module))
        if vars(module)["__getattr__"] is not look_up:
            own_look_up, vars(module)["__getattr__"] = vars(module)["__getattr__"], look_up


def _re_exports(line: ast.stmt) -> TypeGuard[ast.ImportFrom]:
    """Not `from .tool import tool`: put off, that name could come to mean the module."""
    if not (isinstance(line, ast.ImportFrom) and line.level == 1 and line.module):
        return False
    names = {alias.asname or alias.name for alias in line.names}
    return names.isdisjoint({"*", line.module.partition(".")[0]})


def _mentions(line: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(line) if isinstance(node, ast.Name)}
