import shutil

import pytest

from agcon.runtimes.demo.incident import seed
from tests.runtimes.demo.desk import Desk


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """The generated day. Tests only read it."""
    seed(folder := tmp_path_factory.mktemp("pristine"))
    return folder


@pytest.fixture
def desk(pristine, tmp_path):
    return Desk(shutil.copytree(pristine, tmp_path.resolve() / "a work space"))
