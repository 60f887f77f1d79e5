"""Secrets, rules and grants through a real host."""

import json
import os
import sqlite3
import zlib

import pytest

from agcon.protocol import commands as c
from agcon.protocol.files import ReadFile
from tests.runtimes import record
from tests.runtimes.acp import scripting as acp
from tests.support.model_server import Refusal, Reply, call, shell

pytestmark = pytest.mark.shared_host

DENY_RM = {"deny": [{"tool": "shell", "pattern": "rm *"}]}


@pytest.fixture
def value():
    """New for each test, since a host never forgets one."""
    return f"tok-{os.urandom(8).hex()}"


def stored(agcon):
    """Every byte in the home, with the snapshots inflated."""
    files = [path for path in agcon.home.data_dir.rglob("*") if path.is_file()]
    data = [path.read_bytes() for path in files]
    (vault,) = (path for path in files if path.name == "snapshots.sqlite")
    database = sqlite3.connect(vault)
    data += [zlib.decompress(row[0]) for row in database.execute("SELECT deflated FROM contents")]
    database.close()
    return b"".join(data).decode("latin-1")


def outcomes(agcon, summary):
    return [result["outcome"] for result in record.results(agcon, summary)]


async def test_a_secret_and_a_key_are_in_nothing_that_is_stored_shown_or_sent(
    agcon, model, tmp_path, monkeypatch, value
):
    key, other = f"sk-{value[::-1]}", f"{value}-other"[4:].upper()
    (tmp_path / "vault").write_text(f"{value}\nlogin: discarded\n")
    (agcon.workspace / "key.txt").write_text(f"{key} {other}\n")
    for name, text in {"MY_KEY": key, "ELSEWHERE": other, "AGCON_TOKEN": "host-token"}.items():
        monkeypatch.setenv(name, text)
    sources = f'[secrets]\nT.command = ["cat", "{tmp_path}/vault"]\nO.env = "ELSEWHERE"'
    agcon.configure(
        sources, a={"approval": "auto", "shell_secrets": ["T"], "api_key_env": "MY_KEY"}
    )
    command = (
        'echo "is $T." > out.txt; seq 9000; cat *.txt; echo "$MY_KEY$ELSEWHERE$O$AGCON_TOKEN|"'
    )
    model.script(Reply(shell(command)), Reply("It is ", *value, " or tok"))

    done = agcon("run", f"Use {key}.")

    conversation, (tool,) = done["id"], agcon.events(done["id"], "tool_ended")
    assert (agcon.workspace / "out.txt").read_text() == f"is {value}.\n"
    assert model.sent("tool")[0].endswith("[secret:MY_KEY] [secret:O]\nis [secret:T].\n|\n")
    assert "".join(acp.texts(agcon, done)) == done["answer"] == "It is [secret:T] or tok"
    assert agcon.cli("cat", conversation, "out.txt").out == f"is {'*' * len(value)}.\n"
    assert "+is [secret:T]." in agcon.cli("diff", conversation).out
    copy = ("cat", conversation, "out.txt", "--output", tmp_path / "copy")
    assert "holds a secret" in agcon.error(*copy, status=5)
    async with await agcon.connect() as client:
        part = await client.call(ReadFile(conversation=conversation, path="out.txt", start=8))
    assert part.text.strip("*") == ".\n"
    commands = [
        ("export", conversation, "--format", "md"),
        ("export", conversation, "--format", "jsonl"),
        ("export", conversation, "--format", "otlp", "--content"),
        ("output", conversation, tool["id"]),
        ("history", conversation),
    ]
    shown = [agcon.cli(*command).out for command in commands]
    assert all("[secret:T]" in text for text in shown)
    everything = "".join([*shown, stored(agcon), json.dumps(model.requests)])
    assert [text for text in (value, key, other, "discarded") if text in everything] == []


def test_a_missing_secret_stops_only_the_agent_that_needs_it(agcon, model):
    agcon.configure(
        '[secrets]\nT.env = "NOT_SET"\nU.command = ["false"]',
        a={},
        b={"shell_secrets": ["T"]},
        c={"shell_secrets": ["U"]},
    )
    model.script(Reply("Fine."))

    assert "secret T, but NOT_SET is not set" in agcon.error("run", "--agent", "b", "go", status=2)
    assert "secret U, but 'false' ended" in agcon("run", "--agent", "c", "go", status=1)["error"]
    assert agcon("run", "go")["answer"] == "Fine."
    listed = {one["id"]: (one["ready"], one["confinement"]) for one in agcon("agents")}
    assert (listed["a"], listed["b"]) == ((True, "no sandbox"), (False, "no sandbox"))


async def test_another_runtime_is_masked_live_and_on_disk(agcon, tmp_path, monkeypatch, value):
    monkeypatch.setenv("SOURCE", value)
    fake = acp.Fake(tmp_path / "fake")
    agcon.configure('[secrets.T]\nenv = "SOURCE"', a=fake.agent())

    def printed(text, status):
        content = [{"type": "content", "content": {"type": "text", "text": text}}]
        return acp.update("tool_call_update", toolCallId="1", status=status, content=content)

    running = [acp.start("1", f"curl -u {value}"), printed(f"a {value[:-2]}", "in_progress")]
    ended = printed(f"{value}\n" * 3_000, "completed")
    fake.turns([{"until": "followed"}, *map(acp.say, f"a {value} b"), *running, ended])
    pushes = []
    async with await agcon.connect(on_push=pushes.append) as client:
        started = await client.call(c.Start(text="go", workspace=str(agcon.workspace)))
        await client.call(c.Follow(conversation=started.id, files=False))
        fake.release("followed")
        await client.call(c.Wait(conversation=started.id))

    assert not all(frame.stored for frame in pushes)
    assert acp.texts(agcon, {"id": started.id}) == ["a [secret:T] b"]
    assert "SOURCE" not in fake.process().environ()
    assert value[:8] not in "".join(frame.model_dump_json() for frame in pushes) + stored(agcon)


def test_a_providers_complaint_is_masked(agcon, model, monkeypatch, value):
    monkeypatch.setenv("ANTHROPIC_API_KEY", value)
    model.script(Refusal(400, {"error": {"message": f"No: {value}"}}))

    assert "No: [secret:ANTHROPIC_API_KEY]" in agcon("run", "go", status=1)["error"]


def test_rules_deny_and_ask_under_auto_and_for_tools_that_never_ask(agcon, model):
    for name in ("keep", "private.txt", "asked.txt", "open.txt"):
        (agcon.workspace / name).write_text(f"text of {name}")
    rules = {
        "deny": [*DENY_RM["deny"], {"tool": "*", "pattern": "private*"}],
        "ask": [{"tool": "read_file", "pattern": "asked*"}],
    }
    agcon.configure(a={"approval": "auto", "rules": rules})
    calls = [shell("ls && rm keep"), call("read_file", path="./private.txt")]
    calls += [call("search", pattern="text", glob="*.txt"), call("read_file", path="asked.txt")]
    model.script(Reply(*calls), Reply("Done."))

    waiting = agcon("run", "go", status=3)
    done = agcon.answer(waiting, "allow")

    assert waiting["inbox"][0]["arguments"] == {"path": "asked.txt"}
    assert outcomes(agcon, done) == ["denied", "denied", "ok", "ok"]
    assert model.sent("tool") == [
        "Not run. A rule denies it: shell (rm *).",
        "Not run. A rule denies it: * (private*).",
        "open.txt:1: text of open.txt\n[Skipped 2 files that rules restrict.]",
        "text of asked.txt",
    ]
    assert (agcon.workspace / "keep").exists()


def test_a_link_made_earlier_in_the_same_reply_leads_to_no_denied_file(agcon, model):
    (agcon.workspace / "private").write_text("as it was")
    agcon.configure(
        a={"approval": "auto", "rules": {"deny": [{"tool": "*_file", "pattern": "private"}]}}
    )
    calls = [shell("ln -s private alias"), call("write_file", path="alias", content="x")]
    model.script(Reply(*calls), Reply("Done."))

    assert outcomes(agcon, agcon("run", "go")) == ["ok", "denied"]
    assert (agcon.workspace / "private").read_text() == "as it was"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("shel", "Did you mean 'shell'"),
        ({"tool": "shell", "argument": "comand", "pattern": "x"}, "Did you mean 'command'"),
    ],
)
def test_a_misspelt_rule_stops_the_run(agcon, model, rule, words):
    agcon.configure(a={"rules": {"deny": [rule]}})

    assert words in agcon("agents", "a")["problem"]
    assert words in agcon("run", "go", status=1)["error"]
    assert model.requests == []


def test_a_rule_that_could_allow_nothing_draws_a_warning(agcon, model):
    tool = '[tools.t]\ndescription = "d"\ncommand = ["true"]\ninput_schema.properties.to = {}'
    idle = ["shel", {"tool": "t", "pattern": "x"}]
    sound = [{"tool": "t", "argument": "to", "pattern": "x"}, {"tool": "*_file", "pattern": "x"}]
    agcon.configure(tool, a={"tools": ["builtin", "t"], "rules": {"allow": idle + sound}})
    model.script(Reply("Done."))

    misspelt, aimless = (e["text"] for e in agcon.events(agcon("run", "go")["id"], "noted"))

    assert "Did you mean 'shell'" in misspelt
    assert "Set `argument` to one of: to." in aimless
    assert f"{misspelt} {aimless}" in agcon.cli("agents", "a").out


def test_no_answer_gets_past_a_rule_that_denies(agcon, model):
    (agcon.workspace / "keep").touch()
    allow = {"allow": [{"tool": "shell", "pattern": "echo *"}]}
    agcon.configure(a={"rules": allow})
    model.script(Reply(shell("echo a")), Reply(shell("echo b; rm keep")), Reply("Done."))
    waiting = agcon("run", "go", status=3)

    agcon.configure(a={"rules": allow | DENY_RM})

    for answer in (["allow"], ["always"], ["edit", "--arguments", '{"command": "rm keep"}']):
        assert "A rule denies" in agcon.answer(waiting, *answer, status=5)["error"]["message"]
    agcon.answer(waiting, "edit", "--arguments", '{"command": "echo b"}')
    assert [text.split()[-1] for text in model.sent("tool")] == ["a", "b"]
    assert (agcon.workspace / "keep").exists()


def test_rules_answer_another_runtimes_questions_and_say_how_far_they_reach(agcon, tmp_path):
    fake = acp.Fake(tmp_path / "fake")
    rules = DENY_RM | {"ask": [{"tool": "shell", "pattern": "git push *"}]}
    agcon.configure(a=fake.agent(approval="auto", rules=rules))
    asks = [acp.ask("1", "ls"), acp.end("1"), acp.ask("2", "rm x"), acp.ask("3", "git push")]
    fake.turns([*asks, acp.end("3"), acp.say("Done.")], [acp.say("I see.")])

    done = agcon.answer(agcon("run", "go", status=3), "allow")

    assert fake.choices() == ["yes", "no", "yes"]
    assert outcomes(agcon, done) == ["ok", "denied", "ok"]
    assert "runtime asks about" in record.notes(agcon, done)[0]


def test_a_grant_is_listed_yields_to_rules_and_can_be_revoked(agcon, model):
    agcon.configure(a={"rules": {"ask": [{"tool": "shell", "pattern": "echo prod"}]}})
    words = ("a", "b", "prod", "c")
    model.script(*(Reply(shell(f"echo {word}")) for word in words), Reply("Done."))
    first = agcon("run", "go", status=3)
    conversation = first["id"]

    second = agcon.answer(first, "always", "--pattern", "echo *", status=3)

    assert second["inbox"][0]["arguments"] == {"command": "echo prod"}
    (grant,) = agcon("grants", conversation)
    assert agcon.cli("grants", conversation).out == f"{grant['id']}\tshell matching echo *\n"
    assert agcon("grants", conversation, "--revoke", grant["id"]) == []
    assert "has no grant" in agcon.error("grants", conversation, "--revoke", grant["id"], status=2)
    third = agcon.answer(second, "allow", status=3)
    assert third["inbox"][0]["arguments"] == {"command": "echo c"}


def test_a_sandbox_that_cannot_be_had_is_refused_before_any_work(agcon, model, monkeypatch):
    agcon.configure(a={"sandbox": "workspace"})
    agcon("agents")
    monkeypatch.setenv("PATH", str(agcon.workspace))

    assert "sandbox" in agcon.error("run", "go", status=2)
    assert model.requests == []


def test_a_grant_for_the_workspace_asks_again_outside_it(agcon, model, tmp_path):
    writes = [call("write_file", path=path, content="x") for path in ("a.md", "b.md", "out/c.md")]
    (agcon.workspace / "out").symlink_to(tmp_path)
    model.script(*map(Reply, writes))

    outside = agcon.answer(agcon("run", "go", status=3), "always", "--pattern", "*.md", status=3)
    refused = agcon.answer(outside, "always", "--pattern", "out/*", status=2)

    assert outside["inbox"][0]["arguments"]["path"] == "out/c.md"
    assert "where a path leads" in refused["error"]["message"]
    assert not (tmp_path / "c.md").exists()
