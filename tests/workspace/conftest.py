import asyncio

import pytest

from agcon.config.schema import HostKeys
from agcon.home import Home
from agcon.host.recording.journal import Journal
from agcon.host.recording.today import Today
from agcon.host.workspace import index, tracking
from agcon.host.workspace.workspaces import Workspaces
from tests.support.waiting import PATIENCE_SECONDS
from tests.workspace.bench import Bench


@pytest.fixture
def home(tmp_path):
    home = Home.under(tmp_path / "home")
    home.prepare()
    return home


@pytest.fixture
async def bench(tmp_path, home, monkeypatch):
    # On a busy machine a snapshot may take longer than a real run would wait.
    monkeypatch.setattr(tracking, "TOOL_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(tracking, "SMALL_SCAN_SECONDS", PATIENCE_SECONDS)
    journal = Journal(home.database, lambda *_: None, Today(HostKeys))
    await journal.open()
    writing = asyncio.create_task(journal.write_forever())
    (root := tmp_path.resolve() / "work").mkdir()
    bench = Bench(journal, Workspaces(home), root)
    yield bench
    await bench.workspaces.close()
    await journal.flushed()
    writing.cancel()
    await journal.close()


@pytest.fixture
def large(monkeypatch):
    """Every workspace is treated as one that is too large to scan at every step."""
    monkeypatch.setattr(index, "SMALL_ENTRIES", -1)


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path.resolve() / "outside").mkdir()
    (folder / "file").write_text("not for clients\n")
    return folder
