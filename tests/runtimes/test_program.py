"""Why a runtime's program did not start."""

import pytest

from agcon.model.errors import SettingsError
from agcon.runtimes.guest.settings import GuestSettings
from agcon.runtimes.transport.program import ProgramSettings, start_program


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


@pytest.mark.parametrize("env", [{"A=b": "c"}, {"": "c"}, {"A": "b\0"}])
def test_a_variable_that_no_process_could_have_is_refused_in_the_settings(env):
    with pytest.raises(ValueError, match="env"):
        ProgramSettings(command=["agent"], env=env)
    with pytest.raises(ValueError, match="env"):
        GuestSettings(env=env)
