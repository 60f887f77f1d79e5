import pytest

from tests.tools.fake_gateway import FakeGateway
from tests.tools.shed import Shed


@pytest.fixture
async def shed(tmp_path):
    shed = Shed(tmp_path.resolve())
    yield shed
    await shed.resolver.close()


@pytest.fixture
def gateway():
    server = FakeGateway()
    yield server
    server.close()
