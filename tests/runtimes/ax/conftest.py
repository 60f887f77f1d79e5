import contextlib

import pytest

from tests.runtimes.ax.fake import Conversations, Log, Tasks
from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")


@pytest.fixture
def ax(agcon, tmp_path):
    """The server of the agent `ax`, which has no `event_log`."""
    with contextlib.closing(Conversations(Log(tmp_path / "log #1?.sqlite"))) as server:
        agcon.configure(ax=server.agent())
        yield server


@pytest.fixture
def logged(agcon, ax):
    agcon.configure(ax=ax.agent(logged=True))
    return ax


@pytest.fixture
def cluster(agcon):
    with contextlib.closing(Tasks()) as server:
        agcon.configure(a={}, jobs=server.agent())
        yield server
