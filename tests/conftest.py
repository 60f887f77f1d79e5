import gc
import os
from collections import Counter

import pytest

from agcon.runtimes.builtin import BuiltinRuntime
from agcon.runtimes.worker import indexes
from tests.support.fuzzing import register_profiles
from tests.support.model_server import ModelServer
from tests.support.rig import Rig, home_shared_by

KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "TMPDIR", "PYTEST_CURRENT_TEST", "LD_LIBRARY_PATH")
OBJECTS_BETWEEN_COLLECTIONS = 50_000

shared_home = home_shared_by("module")
register_profiles()


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "shared_host: `agcon` uses one home for the whole module, to start fewer hosts"
    )
    config.option.loadscopereorder = False  # xdist would put many quick tests before few slow ones.
    indexes.defer(BuiltinRuntime.engine_indexes)  # The engine's tests import as its worker does.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Slow files go first, so that workers end together. A folder may share a host: not split."""
    if not hasattr(config, "workerinput"):
        return
    hosted = [item.path for item in items if {"agcon", "stage"} & {*item.fixturenames}]
    files, folders = Counter(hosted), Counter(path.parent for path in hosted)
    items.sort(key=lambda i: (-folders[i.path.parent], i.path.parent, -files[i.path], i.path))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would search every module that any test imports.


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    """No test sees the user's home, keys or proxies."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith(("PYTEST_", "TEXTUAL_SNAPSHOT")):
            monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("AGCON_HOME", str((tmp_path / "home").resolve()))


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def agcon(request, tmp_path, model, monkeypatch):
    """Settings, model server and workspace are the test's own, even on a shared host."""
    shared = request.node.get_closest_marker("shared_host")
    home = request.getfixturevalue("shared_home") if shared else None
    rig = Rig(tmp_path.resolve(), model, home)
    monkeypatch.setenv("AGCON_HOME", str(rig.home.data_dir))
    monkeypatch.chdir(rig.workspace)
    earlier = len(rig.host_log())
    yield rig
    log = rig.host_log()[earlier:]
    rig.clear() if shared else rig.close()
    assert rig.expects_traceback or "Traceback" not in log, log
