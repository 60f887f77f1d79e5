"""What scripts, settings files, plug-ins and other versions rely on, as lines."""

import argparse
import contextlib
import dataclasses
import functools
import importlib
import inspect
import operator
import re
import sqlite3
import types
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import agcon
from agcon import sdk
from agcon.cli import leaving, main
from agcon.cli.parser import build
from agcon.config.schema import AgentKeys, FileKeys
from agcon.host.notifying import hooks
from agcon.host.workspace import vault
from agcon.model import errors, export
from agcon.model.events import Record
from agcon.model.notices import Bulletin, Notice
from agcon.model.preferences import ConsoleKeys
from agcon.model.salvage import Report
from agcon.model.tools import GatewayReference
from agcon.protocol import frames
from agcon.protocol.commands import Command
from agcon.runtimes.openai_agents.inside import snapshot
from agcon.runtimes.registry import Registry
from agcon.store import schema
from agcon.ui.paint.themes import themes
from agcon.ui.places import usual_keymap
from tests.compatibility.shapes import by_name, by_path, schema_of

SOURCE = Path(agcon.__file__).parent
EVERYWHERE = ("-h", "--help", "--json", "--host")
INTERNAL_VARIABLES = {"AGCON_DEMO_VICTIM", "AGCON_PI_MODEL", "AGCON_RELAY_TOKEN"}
OF_HOME = ("Home", "Home.locate()", "Home.under(directory)", "Home.config_dir", "Home.data_dir")
"""Where the files lie within it is agcon's own business."""


def parsers(parser=None):
    yield (parser := parser or build())
    for inner in parser.commands.values():
        yield from parsers(inner)


def commands():
    for parser in parsers():
        yield (name := parser.prog)
        words = [one for one in parser.positionals() if one.nargs != argparse.PARSER]
        for place, word in enumerate(words, 1):
            called = word.metavar or word.dest.upper()
            yield f"{name} {place}:{called if word.required else f'[{called}]'}"
            yield from (f"{name} {place}:{choice}" for choice in word.choices or ())
        for flag, action in parser.flags().items():
            if flag in EVERYWHERE and not parser.is_top:
                continue
            given = action.default not in (None, False, argparse.SUPPRESS)
            default = f", default {action.default}" * given + ", required" * action.required
            yield f"{name} {flag}{' VALUE' * (action.nargs != 0)}{default}"
            yield from (f"{name} {flag} {choice}" for choice in action.choices or ())
    for kind in (*vars(errors).values(), *vars(leaving).values()):
        if isinstance(kind, type) and issubclass(kind, errors.AgconError):
            yield f"error {kind.code} exits with {kind.exit_status}"
    yield f"a closed pipe exits with {main.BROKEN_PIPE}"


def stored():
    yield from by_name(schema_of(Record | export.ExtraLine))
    for name, script in (("log", schema._TABLES), ("snapshots", vault._TABLES)):
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            db.executescript(script)
            for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"):
                yield f"{name}.sqlite: {' '.join(sql.split())}"
    for file in SOURCE.glob("runtimes/*/*.py"):
        if "\nclass Checkpoint(" in file.read_text():
            module = importlib.import_module(f"agcon.runtimes.{file.parent.name}.{file.stem}")
            yield from by_path(schema_of(module.Checkpoint), f"checkpoint of {file.parent.name}")
    for kind in (snapshot.Snapshot, snapshot.Call):
        for field in dataclasses.fields(kind):
            yield f"state file of openai_agents: {kind.__name__}.{field.name}"


def wire_commands():
    return get_args(get_args(Command)[0])


@functools.cache
def results_schema():
    results = (command.result_type() for command in wire_commands())
    sent = frames.Welcome | frames.Reply | frames.Push | Report | export.ExtraLine
    return schema_of(functools.reduce(operator.or_, results, sent), "serialization")


def wire():
    """Less the events, which are pinned as they are stored."""
    lines = {*by_name(schema_of(Command | frames.Hello | frames.Envelope))}
    yield from (lines | {*by_name(results_schema())}) - set(stored())
    for command in wire_commands():
        name = f"{command.__name__}({command.model_fields['type'].default})"
        yield f"{name} returns {command.result_type().__name__}"
    yield from (f"protocol {n}" for n in range(frames.OLDEST_PROTOCOL, frames.PROTOCOL + 1))
    yield f"close code {frames.STOPPED_ON_PURPOSE}: stopped on purpose"
    yield f"close code {frames.TOKEN_WITHDRAWN}: token withdrawn"


def settings_keys():
    yield from by_path(schema_of(FileKeys))
    yield from by_path(schema_of(AgentKeys), "agents.*")
    yield from by_path(schema_of(GatewayReference), "agents.*.tools[]")
    yield from by_path(schema_of(ConsoleKeys), "console")
    for name in (registry := Registry()).names:
        yield from by_path(schema_of(registry.get(name).settings), f"agents.<{name}>")


def settings():
    yield from settings_keys()
    yield from (f"runtime {name}" for name in Registry().names)
    yield from (f"keys.{name}" for name in usual_keymap().usual)
    yield from (f"theme {name}" for name in themes())
    yield from (f"colours.{role}" for role in themes()["dark"].colours)


def environment():
    source = "".join(file.read_text() for file in SOURCE.rglob("*.py"))
    yield from set(re.findall(r'"(AGCON_[A-Z_]*[A-Z])"', source)) - INTERNAL_VARIABLES
    notice = Notice(kind="need", host="h", conversation=None, title="t", text="t")
    yield from hooks._variables(bulletin := Bulletin(kind="need", notices=(notice,)))
    yield from (f"hook payload.{key}" for key in hooks._payload(bulletin))
    yield from by_path(schema_of(Notice), "hook payload.notices[]")


def python():
    """A model that is stored or sent has its fields in that file."""
    elsewhere = {re.match(r"\w*", line)[0] for line in (*stored(), *wire())}
    for name in sdk.__all__:
        value = getattr(sdk, name)
        if not isinstance(value, types.ModuleType):
            lines = _of_name(name, value, elsewhere)
            yield from (line for line in lines if name != "Home" or line in OF_HOME)
            continue
        for inner, kind in vars(value).items():
            is_ours = isinstance(kind, type) and issubclass(kind, BaseModel)
            if is_ours and (kind.__module__.startswith(value.__name__) or kind in wire_commands()):
                yield f"{name}.{inner}"


def _of_name(name, value, elsewhere):
    if inspect.isfunction(value):
        yield from _of_function(name, value)
        return
    yield name
    if not isinstance(value, type):
        return
    bases = [base for base in value.__mro__[1:] if getattr(sdk, base.__name__, None) is base]
    yield from (f"{name} is a {base.__name__}" for base in bases)
    if issubclass(value, BaseModel) and value.__name__ in elsewhere:
        return
    if abstract := sorted(getattr(value, "__abstractmethods__", ())):
        yield f"{name} has to implement {', '.join(abstract)}"
    fields = getattr(value, "model_fields", None) or getattr(value, "_fields", ())
    yield from (f"{name}.{key}" for key in (*fields, *inspect.get_annotations(value)))
    for key, member in list(vars(value).items()):
        member = getattr(member, "__func__", member)
        if key.startswith(("_", "model_")) and (key != "__init__" or name in ("Client", "Turn")):
            continue
        if inspect.isfunction(member):
            yield from _of_function(f"{name}.{key}", member)
        elif isinstance(member, property):
            yield f"{name}.{key}"


def _of_function(name, function):
    """An optional keyword has a line of its own, so that adding one breaks nothing."""
    needed, extra = [], []
    for one in inspect.signature(function).parameters.values():
        bare = str(one.replace(annotation=one.empty))
        if one.kind != one.KEYWORD_ONLY:
            needed += [bare] * (one.name not in ("self", "cls"))
        elif one.default is one.empty:
            needed.append(f"{bare}=")
        else:
            extra.append(f"{name} takes {bare}")
    awaited = " is awaited" * inspect.iscoroutinefunction(function)
    return [f"{name}({', '.join(needed)}){awaited}", *extra]


PINS = {one.__name__: one for one in (commands, stored, wire, settings, environment, python)}
