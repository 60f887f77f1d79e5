import pytest

from tests.runtimes.agenta.stubs import KEY, KEY_VARIABLE, Stubs
from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")


@pytest.fixture(autouse=True)
def key(private_environment, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)


@pytest.fixture
def stubs(agcon, model, tmp_path):
    """With no real service. Its routes are under /service, and are scripted as faults."""
    stubs = Stubs(tmp_path / "mounts", model.url)
    schemas = {"parameters": {"properties": {"agent": {"x-ag-type-ref": "agent-template"}}}}
    stubs.faults["/service/inspect"] = {"revision": {"data": {"schemas": schemas}}}
    agcon.configure(ag=stubs.agent())
    yield stubs
    agcon.clear()
    stubs.close()
