import pytest

from agcon.ui.state import aim
from tests.support.console import forget_the_operator


@pytest.fixture
def quick_fingers(monkeypatch):
    """Tests answer one item after another faster than a held key repeats."""
    monkeypatch.setattr(aim, "REPEAT_SECONDS", 0)


@pytest.fixture(autouse=True)
def _first_console(request):
    """On a shared host too, a test begins with no drafts, no history and nothing unread."""
    if "agcon" in request.fixturenames:
        forget_the_operator(request.getfixturevalue("agcon").home)
