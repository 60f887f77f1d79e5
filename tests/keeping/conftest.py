import pytest

from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")


@pytest.fixture
def word(request):
    """A word that no other test on the shared host uses."""
    return f"zq{abs(hash(request.node.nodeid)):x}"
