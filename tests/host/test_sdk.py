import subprocess
import sys

import pytest

from agcon import sdk


def test_it_has_no_public_name_but_those_that_it_declares():
    public = {name for name in vars(sdk) if not name.startswith("_")}

    assert public == set(sdk.__all__)


@pytest.mark.parametrize("module", ["agcon.sdk", "agcon.cli.changes", "agcon.host.serving.server"])
def test_no_screen_or_agent_framework_is_imported_on_the_way(module):
    code = f"import sys, {module}; print(*sys.modules)"

    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert not {"textual", "pydantic_ai", "openai"} & set(loaded.stdout.split())
