"""A host under a file that has been broken."""

import pytest

from agcon.config.last_good import LastGood
from agcon.model.errors import SettingsError
from agcon.protocol import commands as c
from agcon.runtimes.registry import Registry
from tests.host.scenes import effects, quick
from tests.support.model_server import Reply
from tests.support.waiting import eventually

GOOD = """\
[agents.triage]
runtime = "demo"
approval = "auto"

[agents.b]
runtime = "demo"

[notify]
bell = false
"""


@pytest.fixture
def file(tmp_path):
    return LastGood(tmp_path / "config.toml", Registry())


def read(file, text):
    file.path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file.read({})


@pytest.mark.parametrize(
    ("broken", "unedited"),
    [
        (GOOD + "bel = true", {"triage", "b"}),
        (GOOD + "not toml", {"triage", "b"}),
        (GOOD + '[hosts.p\nurl = "ssh://p"', {"triage", "b"}),
        (GOOD + '[agents.c]\nruntime = "nope"', {"triage", "b"}),
        (GOOD.replace('"auto"', '"auto"\nrules = { deny = ["shell" }'), {"b"}),
        (GOOD.replace('approval = "auto"', 'aproval = "ask"'), {"b"}),
        (GOOD.replace('"auto"', '"auto"\nhandoffs = ["gone"]'), {"b"}),
        (GOOD + '[agents.triage.rules]\nden = ["shell"]', {"b"}),
        (GOOD + '[agents.triag.rules]\ndeny = ["shell"]', {"b"}),
        (GOOD + '[agents.triage.rules\ndeny = ["shell"]', set()),
        (GOOD + '[agent.triage.rules]\ndeny = ["shell"]', set()),
        (GOOD + 'deny = ["shell"]\n[host]\ndaily_budget = { usd = -1 }', set()),
        (GOOD.encode("utf-16"), set()),
    ],
)
def test_the_last_good_settings_stay_but_an_edited_agent_takes_on_nothing(file, broken, unedited):
    before = read(file, GOOD)
    after = read(file, broken)

    assert after.agents == before.agents
    assert after.unedited & after.from_file == unedited
    assert file.problem().startswith(f"{file.path}: ")
    assert (read(file, GOOD).fault, file.problem()) == (None, None)


def test_with_nothing_good_behind_it_a_broken_file_is_an_error(file):
    read(file, "")
    with pytest.raises(SettingsError, match="Did you mean 'bell'"):
        read(file, GOOD + "bel = true")


def test_a_file_that_was_empty_for_a_moment_does_not_cost_the_last_good_settings(file):
    read(file, GOOD)
    assert not read(file, "").from_file
    assert read(file, GOOD + "[").from_file == {"triage", "b"}


@pytest.mark.shared_host
async def test_work_goes_on_and_everybody_is_told(agcon, model):
    model.script(Reply(quick()), Reply("Done."), Reply("Mine too."))
    agcon.configure(a={}, b={})
    waiting, pushed = agcon("run", "go", status=3), []

    async with await agcon.connect(on_push=pushed.append) as client:
        await client.call(c.Watch())
        agcon.configure(a={"rules": {"den": ["shell"]}}, b={})
        await eventually(lambda: any(frame.settings_changed for frame in pushed))
        problem = (await client.call(c.ListAgents())).problem
    answered = agcon.cli("answer", waiting["inbox"][0]["id"], "allow")

    assert (
        f"{agcon.home.settings}: agents.a.rules.den: unknown key. Did you mean 'deny'?" in problem
    )
    assert (answered.status, answered.err) == (0, f"agcon: {problem}\n")
    assert effects(agcon) == ["quick"]
    assert "takes on no conversation" in agcon.error("run", "go", status=2)
    assert "Did you mean 'deny'" in agcon.error("run", "--agent", "new", "go", status=2)
    other = agcon("run", "--agent", "b", "go")
    assert "takes on no conversation" in agcon.error("handoff", other["id"], "a", status=2)
    assert [one["detail"] for one in agcon("doctor", status=1) if not one["ok"]] == [problem]
    assert agcon("host", "status")["settings_problem"] == problem
