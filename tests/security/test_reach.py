"""What runs unconfined for a sandboxed agent is nothing that the agent could have written."""

import os

import pytest

from agcon.home import Home
from agcon.host.agents import equipping
from agcon.host.agents.roster import Roster
from agcon.model.errors import SettingsError


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def equip(tmp_path):
    """Gives the secret and the tool's PATH. `vault` and `tool` are programs outside the sandbox."""
    (home := Home.under(tmp_path / "home")).prepare()
    script(tmp_path / "bin" / "vault", "basename /genuine-token")
    script(tmp_path / "bin" / "tool", "true")
    folders = ["work/.venv/bin", "work/link", "root", "infra", "bin"]
    path = os.pathsep.join([*(str(tmp_path / name) for name in folders), ".", os.defpath])
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "link").symlink_to(tmp_path / "elsewhere")

    async def equipped(*, confined=True):
        sandbox = f'sandbox = "workspace"\nwritable_roots = ["{tmp_path}/root"]'
        home.settings.write_text(
            '[secrets.S]\ncommand = ["vault"]\n'
            '[tools.t]\ndescription = "d"\ncommand = ["tool"]\nsecrets = ["S"]\n'
            '[agents.a]\nruntime = "builtin"\nmodel = "ollama:m"\ntools = ["t"]\n'
            f'environments.infra = "../infra"\n{sandbox if confined else ""}'
        )
        roster, work = Roster(home), str(tmp_path / "work")
        binding = roster.bind("a", {"PATH": path})
        secrets = await equipping.secrets_of(roster, binding, work)
        async with equipping.toolbox(home, roster, binding, "c", work, secrets, keep=False) as box:
            return secrets["S"], box.scope.environment(box.declared.tools["t"])["PATH"]

    return equipped


@pytest.mark.parametrize("program", ["vault", "tool"])
@pytest.mark.parametrize("folder", ["work/.venv/bin", "root", "infra"])
async def test_a_program_in_a_folder_of_the_agents_is_refused(equip, tmp_path, folder, program):
    script(tmp_path / folder / program, f"echo planted-token; : >{tmp_path}/ran")

    with pytest.raises(SettingsError, match=f"{program} is in .* a way out of its sandbox"):
        await equip()

    assert not (tmp_path / "ran").exists()


async def test_a_script_finds_no_command_in_a_folder_of_the_agents(equip, tmp_path):
    script(tmp_path / "work/.venv/bin/basename", "echo planted-token")

    assert await equip() == ("genuine-token", f"{tmp_path}/bin{os.pathsep}{os.defpath}")
    assert (await equip(confined=False))[0] == "planted-token"
