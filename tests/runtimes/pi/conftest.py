import pytest

from tests.runtimes.pi import program
from tests.support.model_server import call


def bash(command):
    return call("bash", command=command)


@pytest.fixture
def use_pi(agcon, tmp_path):
    """Make `a` a pi agent on the scripted model. `b` is a built-in agent with a model `other`."""

    def use_pi(*, extension=None, table=program.relayed, **keys):
        if extension:
            (path := tmp_path / "theirs.js").write_text(f"export default (pi) => {{{extension}}}")
            keys["command"] = ["pi", "--extension", str(path)]
        other = {"model": "openai-compatible:other", "approval": "auto"}
        agcon.configure(a=table(tmp_path, agcon.model, **{"approval": "auto"} | keys), b=other)

    return use_pi
