import pytest

from agcon.home import Home
from tests.runtimes.antigravity import script
from tests.support.rig import end_host


@pytest.fixture(scope="package")
def shared_home(tmp_path_factory):
    """One host for all these modules, since each new host imports the SDK again."""
    home = Home.under(tmp_path_factory.mktemp("home"))
    yield home
    end_host(home)


@pytest.fixture
def use(agcon, model, monkeypatch):
    for name, value in script.fence(model).items():
        monkeypatch.setenv(name, value)

    def configure(extra="", others=None, **settings):
        agcon.configure(extra, grav=script.agent(model) | settings, **others or {})

    return configure
