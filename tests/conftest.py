import os

import pytest

from tests.support.model_server import ModelServer
from tests.support.rig import Rig

KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "TMPDIR", "PYTEST_CURRENT_TEST", "LD_LIBRARY_PATH")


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
def agcon(tmp_path, model, monkeypatch):
    rig = Rig(tmp_path.resolve(), model)
    monkeypatch.chdir(rig.workspace)
    yield rig
    log = rig.home.host_log.read_text() if rig.home.host_log.exists() else ""
    rig.close()
    assert "Traceback" not in log, log
