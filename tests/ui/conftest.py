import pytest

from agcon.ui.state import aim


@pytest.fixture
def quick_fingers(monkeypatch):
    """Tests answer one item after another faster than a held key repeats."""
    monkeypatch.setattr(aim, "REPEAT_SECONDS", 0)
