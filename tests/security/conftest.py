import pytest

from agcon.model.masking import Mask
from agcon.runtimes.secrets import known
from tests.runtimes.builtin.conftest import bench

__all__ = ["bench"]


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    """What this process has learnt ends with the test."""
    monkeypatch.setattr(known, "_names", {})
    monkeypatch.setattr(known, "_mask", Mask({}))
