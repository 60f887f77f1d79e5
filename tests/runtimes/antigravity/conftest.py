import pytest

from tests.runtimes.antigravity import script
from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")  # Each new host would import the SDK again.


@pytest.fixture
def use(agcon, model, monkeypatch):
    for name, value in script.fence(model).items():
        monkeypatch.setenv(name, value)

    def configure(extra="", others=None, **settings):
        agcon.configure(extra, grav=script.agent(model) | settings, **others or {})

    return configure
