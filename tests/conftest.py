import os

import pytest

from agcon.home import Home
from tests.support.model_server import ModelServer
from tests.support.rig import Rig, end_host

KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "TMPDIR", "PYTEST_CURRENT_TEST", "LD_LIBRARY_PATH")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "shared_host: `agcon` uses one home for the whole module, to start fewer hosts"
    )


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


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    home = Home.under(tmp_path_factory.mktemp("home"))
    yield home
    end_host(home)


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
