import pytest

from tests.runtimes.acp.scripting import Fake


@pytest.fixture
def fake(agcon, tmp_path):
    """The fake agent, as the default agent `a`."""
    agent = Fake(tmp_path / "fake")
    agcon.configure(a=agent.agent())
    return agent
