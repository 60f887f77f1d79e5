import pytest

from tests.runtimes.codex import scripting


@pytest.fixture
def codex(agcon, tmp_path, model):
    """Call it to make the real Codex the default agent `c`, beside the built-in `other`."""

    def configure(top="", tail="", **keys):
        table = scripting.agent(tmp_path, model, top, tail, **{"approval": "auto"} | keys)
        agcon.configure(c=table, other={"model": "openai-compatible:other", "approval": "auto"})
        return table

    return configure
