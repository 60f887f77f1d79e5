import pytest

from tests.compatibility.archives import ARCHIVES, Released


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def released(request, agcon, monkeypatch):
    return Released(request.param, agcon, monkeypatch)


@pytest.fixture
def oldest(agcon, monkeypatch):
    return Released(ARCHIVES[0], agcon, monkeypatch)
