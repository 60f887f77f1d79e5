import pytest

from tests.support.hosts import FarRig, Relay, add_host


@pytest.fixture(scope="package")
def listening(tmp_path_factory):
    rig = FarRig(tmp_path_factory.mktemp("far"))
    yield rig.listen(CLUSTER="theirs", NEXT_HOP="token-of-another-host")
    rig.close()


@pytest.fixture
def far(listening, agcon):
    """One host for all these tests, which `agcon` knows as `far`, and as `view` to only watch."""
    listening.configure(a={})
    listening.model.reset()
    for left in listening.workspace.iterdir():
        left.unlink()
    add_host(agcon, "far", listening.table())
    add_host(agcon, "view", listening.table("viewer"))
    earlier = len(listening.host_log())
    yield listening
    listening.model.reset()
    listening.clear()
    assert "Traceback" not in (log := listening.host_log()[earlier:]), log


@pytest.fixture
def relay(far):
    with Relay(far.port) as relay:
        yield relay
