import pytest

from tests.support.console import forget_the_operator
from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")


@pytest.fixture
def emptied(agcon):
    """The shared host with no conversation, and an operator who has never seen it."""
    agcon("prune", "--older-than", "0s", "--yes")
    forget_the_operator(agcon.home)
    return agcon
