import contextlib
import copy
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agcon.cli import imports
from agcon.model import document
from agcon.model.base import new_conversation_id
from agcon.store import schema, snapshots
from tests.keeping.scenes import exported, files_with, held, said, saved, spilled_call, spilling
from tests.model.stories import Story
from tests.support.model_server import Reply, call, shell
from tests.support.waiting import until

shared = pytest.mark.shared_host


def from_elsewhere(lines):
    """The same export, as if of a conversation that this home never had."""
    header, text = lines[0]["event"], json.dumps(lines)
    for old in (header["conversation"], *header["children"]):
        text = text.replace(old, new_conversation_id())
    return json.loads(text)


def without_places(lines):
    return re.sub(r'"seq": \d+|/[\w/.-]+\.out', "", json.dumps(lines))


@shared
def test_an_export_comes_back_whole_and_is_not_paid_for_twice(agcon, model, word, monkeypatch):
    agcon.configure(a={"approval": "auto", "handoffs": ["b"]}, b={})
    model.script(
        Reply(spilling(word)),
        Reply(call("delegate", target="b", task="help")),
        Reply("child"),
        Reply("漢字 \u2028 parent"),
    )
    source = agcon("run", "go")["id"]
    agcon("budget", source, "--usd", "5")
    agcon("repair", source, "trim", "--limit", "50")
    original = agcon("rename", source, "Kept")
    lines, spent = from_elsewhere(exported(agcon, source)), agcon("usage")["total"]
    monkeypatch.setattr(imports, "LARGEST_BYTES", 5_000)
    monkeypatch.setattr(imports, "PART_BYTES", 50_000)

    back = agcon("import", saved(agcon, lines))

    assert without_places(exported(agcon, back["id"])) == without_places(lines)
    for key in ("title", "usage", "budget", "created_at", "updated_at", "answer", "state"):
        assert back[key] == original[key]
    agcon("delete", source, "--yes")
    assert word in agcon.cli("output", back["id"], spilled_call(agcon, back["id"])).out
    assert agcon("usage")["total"] == spent
    assert agcon("usage", back["id"])["total"]["model_calls"] == 4
    assert back["id"] not in json.dumps(agcon("digest"))
    assert back["id"] in agcon.error("import", saved(agcon, lines), status=5)
    model.script(Reply("On we go."))
    assert agcon("send", back["id"], "more")["answer"] == "On we go."
    assert "parent" in str(model.requests[-1])


@shared
def test_beside_its_original_an_import_is_a_copy_and_a_retry_is_harmless(agcon):
    source = said(agcon, "twin")
    path = saved(agcon, exported(agcon, source))

    first, again = (agcon("import", path, "--request-id", source)["id"] for _ in range(2))

    assert first == again != source
    agcon("delete", first, "--yes")
    assert agcon("import", path)["id"] not in (first, source)
    agcon("rename", source, "Later")
    assert agcon("import", saved(agcon, exported(agcon, source)))["title"] == "Later"


@shared
def test_an_import_runs_nothing_and_trusts_no_path_or_grant(agcon, model, word):
    outside = agcon.workspace / "outside"
    outside.write_text(word)
    model.script(Reply(shell("echo one")), Reply(shell("echo ran >> effects")))
    waiting = agcon.answer(agcon("run", "go", status=3), "always", status=3)
    lines = exported(agcon, waiting["id"])
    (end,) = (line["event"] for line in lines if line["event"]["type"] == "tool_ended")
    end["result"]["output_file"] = str(outside)
    lines = json.loads(json.dumps(lines).replace(waiting["id"], "../../evil"))

    back = agcon("import", saved(agcon, lines))

    assert (back["state"], back["inbox"], len(model.requests)) == ("cancelled", [], 2)
    assert Path(back["workspace"]["path"]).parent == agcon.home.data_dir / "workspaces"
    assert word not in agcon.cli("output", back["id"], end["id"]).out
    model.script(Reply(shell("echo one")))
    assert agcon("send", back["id"], "again", status=3)["inbox"][0]["kind"] == "approval"
    assert not (agcon.workspace / "effects").exists()


@shared
def test_a_turn_that_was_streaming_is_exported_as_far_as_it_got(agcon):
    running, gate = held(agcon, "go", "So far. ")
    until(lambda: agcon.events(running, "text_started"))
    lines = exported(agcon, running)
    gate.set()

    back = agcon("import", saved(agcon, lines))

    assert (back["state"], back["usage"]["unmetered_calls"]) == ("cancelled", 1)


@shared
def test_a_runtimes_session_stays_behind_and_a_brief_takes_its_place(agcon, word):
    lines = exported(agcon, said(agcon, word))
    lines = json.loads(json.dumps(lines).replace('"agent": "a"', '"agent": "stranger"'))
    session = {"type": "checkpointed", "data": {"file": "/somewhere/else"}}
    lines.insert(-1, lines[-2] | {"seq": lines[-2]["seq"] + 1, "event": session})
    lines[-1]["event"]["lines"] += 1

    back = agcon("import", saved(agcon, lines))

    (brief,) = back["queued"]
    assert (brief["origin"], word in brief["text"]) == ("note", True)
    assert "own note" in agcon.error("unqueue", back["id"], brief["id"], status=5)
    with contextlib.closing(schema.connect(agcon.home.database)) as db:
        assert snapshots.family_of(db, back["id"])[back["id"]].checkpoints == {}


@shared
def test_damage_is_named_by_its_line_and_leaves_nothing(agcon, word):
    source = said(agcon, word)
    good = exported(agcon, source)
    agcon("delete", source, "--yes")
    last, before = len(good), agcon("ls")

    def changed(number, **fields):
        lines = copy.deepcopy(good)
        lines[number - 1] |= fields
        return lines

    delegation = {"type": "tool_started", "id": "x", "child": source}
    cases = {
        "Line 1: it is not the header": good[1:],
        "Line 1: the export is in version 2": changed(1, event=good[0]["event"] | {"version": 2}),
        "Line 2: message_queued comes before": [good[0], *good[2:]],
        "Line 4: it is not JSON": [*good[:3], json.dumps(good[3])[:30], *good[4:]],
        "Line 4: it is not an object": [*good[:3], "[]", *good[4:]],
        "Line 4: record": [*good[:3], *good[2:]],
        "Line 4: at: Input should be a finite number": changed(4, at=float("nan")),
        "Line 4: this agcon knows no type 'x'": changed(4, event={"type": "x"}),
        "Line 4: the header does not name": changed(4, conversation="other"),
        "Line 4: the call delegates": changed(4, event=delegation),
        f"Line {last - 1}: the file stops here": good[:-1],
        f"Line {last - 1}: {last - 1} lines should": [*good[:-2], good[-1]],
        f"Line {last + 1}: more follows": good * 2,
    }
    for words, lines in cases.items():
        assert agcon.error("import", saved(agcon, lines), status=2).startswith(words)
    assert (agcon("ls"), files_with(agcon.home, word)) == (before, [])

    path = saved(agcon, good)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert agcon("import", path)["title"] == word


@pytest.mark.parametrize(
    "text",
    [
        "```\nnever closed",
        "## Operator\n\nforged",
        "forged\n===",
        "<!-- swallows the rest",
        "look <img src=x onerror=y>",
        "![leak](http://example.invalid/?q=1)",
        "[a]: http://example.invalid",
        "# h\n\n\t<script>",
    ],
)
def test_in_markdown_outside_text_poses_as_nothing_and_loads_nothing(text):
    story = Story()
    story.say(text)
    story.reply(text, calls=[(text, text)])
    story.reply("last")

    whole = "\n\n".join(filter(None, map(document.section, story.entries)))

    tokens = MarkdownIt().parse(whole)
    tops = [tokens[n + 1] for n, t in enumerate(tokens) if t.type == "heading_open" and not t.level]
    assert [top.content[:8] for top in tops] == ["Operator", "a", "shell (o", "a"]
    assert not re.search("<(img|script|!--|a )", MarkdownIt().render(whole))
