"""Parsing that is cut in on, as one thread's is by another's."""

import __future__

import ast
import builtins
import gc

import pytest

from agcon.model.interpreter import mend_compile


@pytest.fixture(autouse=True)
def mended(monkeypatch):
    monkeypatch.setattr(builtins, "compile", builtins.compile)
    mend_compile()


def test_a_parse_survives_another_that_begins_during_a_collection():
    source, cut_in = "x = [1, 2]\n" * 5_000, []

    def parse_once(phase, info):
        if not cut_in:
            cut_in.append(ast.parse("y"))

    gc.collect()
    gc.callbacks.append(parse_once)
    try:
        tree = ast.parse(source)
    finally:
        gc.callbacks.remove(parse_once)
    assert cut_in
    assert len(tree.body) == 5_000


@pytest.mark.parametrize(
    ("heading", "keys", "postponed"),
    [
        ("", "", False),
        ("from __future__ import annotations", "", True),
        ("from __future__ import annotations", "dont_inherit=True", False),
    ],
)
def test_compiled_code_still_takes_the_futures_of_its_caller(heading, keys, postponed):
    exec(f"{heading}\ncode = compile('x: int', 'x', 'exec', {keys})", names := {})
    assert bool(names["code"].co_flags & __future__.annotations.compiler_flag) == postponed


def test_bad_source_is_still_refused():
    with pytest.raises(SyntaxError):
        ast.parse("x = (")
