"""`agcon config` and `agcon doctor`, on this host and on another."""

import os
import sqlite3

import pytest

from agcon.home import Home
from agcon.host.agents import checkups
from agcon.store.schema import connect
from tests.support.hosts import FarRig, add_host
from tests.support.model_server import Refusal, Reply

pytestmark = pytest.mark.shared_host

AGENT, HOST = ("config", "agent"), ("config", "host")


def test_an_agent_is_added_tested_changed_and_removed(agcon, model):
    agcon.home.settings.write_text("# Mine.\n")
    keys = ["runtime=builtin", "model=openai-compatible:m", f"base_url={model.url}"]
    model.script(Reply("OK"), Refusal(401, "Bad key."))
    before = agcon("ls")

    agcon(*AGENT, "add", "one", *keys, "budget=model_calls = 5")
    assert [check["check"] for check in agcon(*AGENT, "test", "one")] == ["settings", "runtime"]
    assert not model.requests
    assert 'it answered "OK"' in agcon(*AGENT, "test", "one", "--turn")[-1]["detail"]
    assert "Bad key." in agcon(*AGENT, "test", "one", "--turn", status=1)[-1]["detail"]
    assert agcon("ls") == before

    assert agcon(*AGENT, "add", "two", *keys, "handoffs=one")["notes"] == ["one stays the default."]
    agcon(*AGENT, "set", "two", "--json", "api_key_env=ABSENT")
    assert "ABSENT, which is not set" in agcon(*AGENT, "test", "two", status=1)[-1]["detail"]
    assert "agents.two.handoffs" in agcon.error(*AGENT, "remove", "one", status=2)
    agcon(*AGENT, "set", "two", "api_key_env=", "handoffs=")
    assert agcon(*AGENT, "remove", "one")["notes"] == ["two is now the default."]
    assert agcon.home.settings.read_text().strip() == (
        '# Mine.\n\n[agents.two]\nruntime = "builtin"\nmodel = "openai-compatible:m"\n'
        f'base_url = "{model.url}"'
    )


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["set", "a", "aproval=auto"], "agents.a.aproval: unknown key. Did you mean 'approval'", 2),
        (["set", "a", "approval=Auto"], "Did you mean 'auto'?", 2),
        (["set", "a", "stall_after_s=soon"], "stall_after_s: expected a number", 2),
        (["set", "a", "model="], "agents.a.model: this key is required", 2),
        (["set", "aa", "name=x"], "Did you mean 'a'?", 2),
        (["set", "a", "name"], "not KEY=VALUE", 2),
        (["add", "b", "model=x"], "Choose from: a2a, acp", 2),
        (["add", "b c", "runtime=demo"], "an id holds letters", 2),
        (["add", "a", "runtime=demo"], "already", 5),
    ],
)
def test_a_refused_edit_writes_nothing(agcon, arguments, words, status):
    before = agcon.home.settings.read_bytes()
    assert words in agcon.error(*AGENT, *arguments, status=status)
    assert agcon.home.settings.read_bytes() == before


def test_an_agent_that_was_found_is_saved_without_its_key(agcon, monkeypatch):
    agcon.home.settings.unlink()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "never-sent-or-stored")
    monkeypatch.setenv("OPENAI_API_KEY", "never-sent-either")

    (note,) = agcon(*AGENT, "add", "anthropic", "approval=auto")["notes"]

    assert "openai" in note
    assert "never" not in agcon.home.settings.read_text()
    assert [a["id"] for a in agcon("agents") if a["source"] != "demo"] == ["anthropic"]
    assert "openai" in [one["name"] for one in agcon("config")["agents"] if not one["revision"]]


def test_another_host_is_added_and_tested_and_says_who_may_change_its_agents(agcon, tmp_path):
    far = FarRig(tmp_path / "far").listen()
    try:
        assert "hosts.far.url" in agcon.error(*HOST, "add", "far", "url=prod", status=2)
        agcon(*HOST, "add", "far", *(f"{key}={value}" for key, value in far.table().items()))
        add_host(agcon, "view", far.table("viewer"))
        detail = agcon(*HOST, "test", "far")[0]["detail"]
        assert "may operate" in detail
        assert detail.endswith("ms away")

        change = (*AGENT, "set", "a", "approval=auto", "--host")
        assert "tokens_edit_agents" in agcon.error(*change, "far", status=2)
        assert "tokens_edit_agents" in agcon.error("config", "--host", "far", status=2)
        far.configure("[host]\ntokens_edit_agents = true", a={})
        assert "may only watch" in agcon.error(*change, "view", status=2)
        agcon(*change, "far")
        assert "auto" in far.home.settings.read_text()
        assert "auto" not in agcon.home.settings.read_text()
        assert agcon("doctor", "--host", "view")
    finally:
        far.close()
    agcon(*HOST, "remove", "view")
    assert [one["name"] for one in agcon("config")["hosts"]] == ["far"]
    assert not agcon(*HOST, "test", "far", status=1)[0]["ok"]


def test_doctor_names_the_fix_for_an_agent_and_for_the_console(agcon):
    agcon.configure('[console]\ntheme = "drak"', a={"api_key_env": "ABSENT"})

    checks = agcon("doctor", status=1)

    failed = {one["check"]: one["detail"] for one in checks if not one["ok"]}
    assert failed.keys() == {"agent a", "console"}
    assert "Export it" in failed["agent a"]
    assert "agcon config agent set a" in failed["agent a"]
    assert "Did you mean 'dark'?" in failed["console"]
    assert sum(one["check"].startswith("store") for one in checks) == 5


async def test_the_stores_checks_find_damage_a_full_disk_and_loose_modes(tmp_path, monkeypatch):
    home = Home.under(tmp_path / "other")
    home.prepare()
    connect(home.database).close()

    async def amiss():
        return {c.check: c.detail for c in await checkups.of_store(home) if c.warning or not c.ok}

    monkeypatch.setattr(checkups, "LOW_BYTES", 0)
    assert await amiss() == {}
    db = sqlite3.connect(home.database)
    (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'").fetchone()
    (size,) = db.execute("PRAGMA page_size").fetchone()
    db.close()
    with home.database.open("r+b") as file:
        os.pwrite(file.fileno(), b"\xff" * size, (page - 1) * size)
    home.data_dir.chmod(0o755)
    home.database.chmod(0o644)
    monkeypatch.setattr(checkups, "LOW_BYTES", 2**62)

    found = await amiss()
    assert found.keys() == {"store integrity", "store disk", "store permissions"}
    assert "is damaged" in found["store integrity"]
    assert "chmod 700" in found["store permissions"]
