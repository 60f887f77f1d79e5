"""What each released format stored opens whole, and its work goes on."""

import contextlib
import json
import sqlite3
from typing import get_args

import pytest

from agcon.model.events import Event
from agcon.model.export import VERSION
from agcon.protocol.tokens import bearer_of, read_tokens
from agcon.store.schema import FORMAT
from agcon.ui.state.marks import Marks
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import Drawer, Sent
from tests.compatibility.archives import ARCHIVES, unpack
from tests.host.scenes import effects, release
from tests.support.model_server import Reply

STANDING = {
    "finished": ("completed", "The disk is full.", []),
    "forked": ("completed", None, []),
    "imported": ("completed", "The disk is full.", []),
    "long": ("completed", None, []),
    "handed off": ("completed", "Turn 1.", []),
    "granted": ("completed", "Allowed.", []),
    "day's cap": ("completed", "Raised.", []),
    "stalled": ("completed", "Switched.", []),
    "stopped": ("cancelled", None, []),
    "adopted": ("completed", None, []),
    "failed": ("failed", None, ["failed"]),
    "parent": ("waiting", None, ["approval"]),
    "interrupted": ("pending", None, ["interrupted"]),
    "unknown_outcome": ("pending", None, ["unknown_outcome"]),
    "unrecovered": ("pending", None, ["unknown_outcome"]),
} | {
    kind: ("waiting", None, [kind])
    for kind in (
        "approval",
        "question",
        "handoff",
        "loop",
        "rate_limited",
        "context_full",
        "budget",
    )
}
COUNTED = "".join(f"{number}\n" for number in range(1, 20_001))


def as_far_as(now, then):
    """`now`, less the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_far_as(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def counted_output(agcon, conversation):
    call = agcon.events(conversation, "tool_proposed")[0]["id"]
    return agcon.cli("output", conversation, call).out


def test_there_is_an_archive_of_each_format_and_the_last_has_every_stored_event(tmp_path):
    assert {one.name for one in ARCHIVES} == {f"format-{n + 1}.tar.xz" for n in range(FORMAT)}
    unpack(ARCHIVES[0].with_name(f"format-{FORMAT}.tar.xz"), tmp_path)

    with contextlib.closing(sqlite3.connect(tmp_path / "home/log.sqlite")) as db:
        stored = {kind for (kind,) in db.execute("SELECT type FROM events")}

    def kinds(union):
        if inner := get_args(union):
            return {kind for one in inner for kind in kinds(one)}
        return {union.model_fields["type"].default} if isinstance(union, type) else set()

    assert kinds(Event) - stored == {"tool_progressed", "conversation_deleted"}


@pytest.mark.parametrize("caches", ["kept", "rebuilt"])
def test_it_says_what_it_said(released, agcon, caches):
    if caches == "rebuilt":
        with contextlib.closing(sqlite3.connect(agcon.home.database)) as db, db:
            db.execute("DELETE FROM meta WHERE key IN ('fold', 'ledger')")

    listed = {one["title"]: one for one in agcon("ls", "--archived")}

    assert listed.keys() == STANDING.keys()
    for title, (state, answer, kinds) in STANDING.items():
        summary = listed[title]
        assert (summary["state"], [item["kind"] for item in summary["inbox"]]) == (state, kinds)
        assert answer in (None, summary["answer"])
    for words, then in released.testimony["answers"]:
        assert as_far_as(agcon(*words), then) == then, words
    done = listed["finished"]["id"]
    assert listed["finished"]["usage"]["cost_usd"] == 0.00624
    assert "(deleted)" in agcon.cli("usage", "--by", "conversation").out
    assert agcon.cli("export", listed["long"]["id"]).out.count("All is well.") == 4_000
    assert "-A draft.\n+A final.\n" in agcon.cli("diff", done).out
    assert "+Café 漢字\n" in agcon.cli("diff", done, "report.md").out
    for title in ("finished", "forked", "imported"):
        assert counted_output(agcon, listed[title]["id"]) == COUNTED
    assert agcon("fork", done, "--request-id", "once") == listed["forked"]


def test_every_open_item_can_be_settled_and_nothing_runs_twice(released, agcon, model):
    release(agcon)
    for title, *answer in (
        ("approval", "allow"),
        ("question", "reply", "--text", "Europe"),
        ("loop", "continue"),
        ("failed", "resume"),
        ("rate_limited", "retry"),
        ("context_full", "compact", "--text", "In short."),
        ("budget", "raise", "--model-calls", 5),
        ("interrupted", "resume"),
        ("unknown_outcome", "done", "--text", "It ran."),
        ("unrecovered", "rerun"),
    ):
        model.script(Reply(f"Past {title}."))
        assert agcon.answer(released[title], *answer)["answer"] == f"Past {title}."
    model.script(Reply("The child's."), Reply("The parent's."), Reply("Forked."), Reply("More."))

    assert agcon.answer(released["parent"], "allow")["answer"] == "The parent's."
    assert agcon.answer(released["handoff"], "accept")["answer"] == "Turn 1."
    assert agcon("send", released["handed off"]["id"], "again")["answer"] == "Turn 2."
    assert agcon("send", released["forked"]["id"], "go on")["answer"] == "Forked."
    assert model.sent("assistant")[0] == "Looking."
    assert agcon("send", released["granted"]["id"], "go on")["answer"] == "More."
    assert "Two commands ran." in model.sent("user")[0]
    assert (agcon("inbox"), effects(agcon)) == ([], ["approved", "unrecovered", "child"])
    agcon("restore", released["finished"]["id"], "notes.md")
    assert (agcon.workspace / "notes.md").read_text() == "A draft.\n"


def test_its_export_is_taken_by_a_new_home_and_a_newer_one_is_refused(released, agcon):
    agcon.home.database.unlink()
    first, *rest = (export := released.folder / "export.jsonl").read_text().splitlines()
    (header := json.loads(first))["event"]["version"] = VERSION + 1
    (newer := released.folder / "newer.jsonl").write_text("\n".join([json.dumps(header), *rest]))
    for folder in (agcon.home.data_dir / "conversations").iterdir():
        folder.rename(released.folder / folder.name)

    assert "Upgrade agcon" in agcon.error("import", newer, status=2)
    assert agcon("ls") == []
    summary = agcon("import", export)

    assert (summary["answer"], summary["usage"]["cost_usd"]) == ("The disk is full.", 0.00624)
    assert [child["answer"] for child in summary["children"]] == ["Turn 1."]
    assert counted_output(agcon, summary["id"]) == COUNTED


def test_tokens_drafts_and_reading_marks_are_read(released, agcon):
    folder = agcon.home.data_dir

    token = bearer_of(released.testimony["token"], read_tokens(agcon.home.tokens))
    drafts, history = Drawer(folder / "composer").read()

    assert (token.name, token.role) == ("ops", "watch")
    assert drafts == {"a key": Draft("See [paste]", {"[paste]": "one\ntwo"})}
    assert history == [Sent("a key", "sent before")]
    assert Marks(folder / "read.json").read_to("local", "any") == 7
