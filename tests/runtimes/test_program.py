"""Why a runtime's program did not start."""

import pytest

from agcon.model.errors import SettingsError
from agcon.runtimes.transport.program import start_program


@pytest.mark.parametrize(
    ("first_line", "folder", "words"),
    [
        ("#!/no/such/node", ".", "the interpreter on its first line is missing"),
        ("#!/bin/sh", "gone", "its directory .*gone cannot be entered"),
    ],
)
async def test_a_program_that_cannot_start_says_what_is_missing(
    tmp_path, first_line, folder, words
):
    (program := tmp_path / "agent").write_text(f"{first_line}\n")
    program.chmod(0o755)

    with pytest.raises(SettingsError, match=words):
        await start_program([str(program)], str(tmp_path / folder), {}, None, None)
