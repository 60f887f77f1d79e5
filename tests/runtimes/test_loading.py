"""Importing less, and importing without the garbage collector."""

import gc
import importlib
import sys

import pytest

from agcon.model.loading import loading
from agcon.runtimes.worker import indexes


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Imports the package `shop`, deferred, with the `__init__` that it is given."""
    (folder := tmp_path / "shop").mkdir()
    for name in ("apple", "pear"):
        (folder / f"{name}.py").write_text(f"class {name.title()}: ...\n{name} = 'ripe'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    indexes.defer(["shop"])

    def load(*lines):
        (folder / "__init__.py").write_text("\n".join(["from .apple import Apple", *lines]))
        return importlib.import_module("shop")

    yield load
    for name in ("shop", "shop.apple", "shop.pear"):
        sys.modules.pop(name, None)


def loaded():
    return {name for name in ("apple", "pear") if f"shop.{name}" in sys.modules}


def test_a_name_is_imported_when_it_is_first_used(shop):
    package = shop("from .pear import Pear as Fruit", "VERSION = 3")
    assert (package.VERSION, loaded()) == (3, set())

    assert (package.Fruit.__name__, loaded()) == ("Pear", {"pear"})
    assert not hasattr(package, "Plum")


def test_a_constant_made_from_deferred_names_waits_too(shop):
    package = shop("from .pear import Pear", "ALL: tuple = (Apple, Pear)", "FIRST: type = ALL[0]")
    assert not loaded()

    assert package.FIRST is package.Apple


def test_an_index_that_does_more_runs_whole(shop):
    shop("Apple.registered = True")

    assert sys.modules["shop.apple"].Apple.registered


def test_a_name_that_hides_its_module_keeps_its_meaning(shop):
    package = shop("from .pear import pear")
    importlib.import_module("shop.pear")

    assert package.pear == "ripe"


def test_the_packages_own_lazy_names_still_work(shop):
    package = shop("def __getattr__(name): return name.upper()")

    assert (package.plum, package.Apple.__name__) == ("PLUM", "Apple")


def test_collection_resumes_after_a_failed_import_and_nothing_is_frozen_for_it():
    frozen = gc.get_freeze_count()
    with pytest.raises(ImportError), loading():  # noqa: PT012
        assert not gc.isenabled()
        importlib.import_module("no_such_module")

    assert gc.isenabled()
    assert gc.get_freeze_count() <= frozen
