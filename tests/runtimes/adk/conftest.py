import pytest

from tests.support.adk import AdkServer
from tests.support.model_server import ModelServer


@pytest.fixture(scope="module")
def lasting_model():
    """A server is told its model's address as it starts, and so both serve many tests."""
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def model(lasting_model):
    yield lasting_model
    lasting_model.reset()


@pytest.fixture(scope="module")
def server(lasting_model, tmp_path_factory):
    with AdkServer(tmp_path_factory.mktemp("adk"), lasting_model) as started:
        yield started


@pytest.fixture
def ops(agcon, server):
    """Call it to make the real ADK the default agent `ops`."""
    return lambda **keys: agcon.configure(ops=server.agent(**{"model": "m"} | keys))
