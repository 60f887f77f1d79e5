"""Have this agcon write the archive of its format: `python -m tests.compatibility.make_home`.

Run it once, for the release that first has the format. Each conversation's title is its prompt.
"""

import json
import os
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from agcon.store.schema import FORMAT
from agcon.ui.state.marks import Marks
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import Drawer, Sent
from tests.compatibility.archives import HERE, NOWHERE, install_clerk, relocate
from tests.elsewhere.histories import Histories
from tests.host.scenes import quick, slow, spoken, started
from tests.support.model_server import Gate, ModelServer, Refusal, Reply, call, shell
from tests.support.rig import Rig

AGENTS = {
    "careful": {"handoffs": ["clerk", "bold"]},
    "bold": {"approval": "auto", "handoffs": ["clerk", "careful"]},
    "clerk": {"runtime": "clerk"},
}
LEFT_OUT = ("host.log", "host.lock", "-shm", "-wal", ".pid", "effects", "search.sqlite")
"""The search index is a cache, whose trigrams of paths could not be relocated."""


def finished_work(agcon, model):
    edit = call("edit_file", path="notes.md", old_text="draft", new_text="final")
    write = call("write_file", path="report.md", content="Café 漢字\n")
    task = call("delegate", target="clerk", task="file the report")
    model.script(Reply("Looking.", shell("seq 20000")), Reply(edit, write), Reply(task))
    model.script(Reply("The disk is full."))
    done = agcon("run", "--agent", "bold", "finished")["id"]
    agcon("rename", agcon("fork", done, "--request-id", "once")["id"], "forked")
    (agcon.workspace.parent / "export.jsonl").write_text(export(agcon, done))
    agcon("rename", agcon("import", agcon.workspace.parent / "export.jsonl")["id"], "imported")

    model.script(Reply(*["All is well. " * 2_000] * 2))
    agcon("archive", agcon("run", "long")["id"])
    model.script(Reply("Gone."))
    agcon("delete", agcon("run", "deleted")["id"], "--yes")
    model.script(Reply(call("handoff", target="clerk", note="Yours.")))
    agcon("run", "--agent", "bold", "handed off")

    model.script(Reply(shell("true")), Reply(shell("echo again")), Reply("Allowed."))
    granted = agcon.answer(agcon("run", "granted", status=3), "always", status=3)
    agcon("send", granted["id"], "never mind", "--detach")
    agcon("unqueue", granted["id"])
    agcon.answer(granted, "always")
    agcon("grants", granted["id"], "--revoke", agcon("grants", granted["id"])[0]["id"])
    agcon("repair", granted["id"], "compact", "--text", "A slip.")
    agcon("repair", granted["id"], "undo")
    agcon("repair", granted["id"], "compact", "--text", "Two commands ran.")


def settled_trouble(agcon, model):
    agcon.configure("[host]\ndaily_budget = { model_calls = 1 }", **AGENTS)
    model.script(Reply("Raised."))
    agcon.answer(agcon("run", "day's cap", status=3), "raise", "--model-calls", 1_000)

    agcon.configure(**AGENTS | {"careful": {"stall_after_s": 0.5}})
    model.script(Reply(Gate()), Reply("Switched."))
    stalled = agcon("run", "stalled", status=3)
    agcon.answer(stalled, "redirect", "--model", "openai-compatible:other")
    agcon.configure(**AGENTS)

    model.script(Reply("One."), Reply("Two."), Reply(shell("true")))
    stopped = agcon("run", "stopped")["id"]
    agcon("budget", stopped, "--usd", 0.0035)
    agcon("send", stopped, "near the cap")
    agcon("send", stopped, "once more", status=3)
    agcon("stop", stopped)

    pi = Histories("pi", agcon.workspace.parent, agcon.workspace)
    agcon.configure(**AGENTS, pi=pi.agent)
    agcon("rename", agcon("adopt", pi.add("finished"))["id"], "adopted")
    agcon.configure(**AGENTS)


def open_items(agcon, model):
    for title, steps, status in (
        ("approval", [Reply(quick("approved"))], 3),
        ("question", [Reply(call("ask_operator", question="Which region?"))], 3),
        ("handoff", [Reply(call("handoff", target="clerk", note="Yours."))], 3),
        ("loop", [Reply(call("read_file", path="notes.md")) for _ in range(4)], 3),
        ("failed", [Refusal(401, "No such key.")], 1),
        ("rate_limited", [Refusal(429, "Slow down.", headers={"retry-after": "3600"})], 3),
        ("context_full", [Refusal(400, "Too long.", "context_length_exceeded")], 3),
    ):
        model.script(*steps)
        agcon("run", title, status=status)
    model.script(Reply(call("delegate", target="careful", task="child")), Reply(quick("child")))
    agcon("run", "--agent", "bold", "parent", status=3)
    model.script(Reply("One."))
    capped = agcon("run", "budget")["id"]
    agcon("budget", capped, "--model-calls", 1, "--usd", "2.50")
    agcon("send", capped, "more", status=3)

    model.script(Reply("Thinking it ", "over", Gate()))
    spoken(agcon, agcon("run", "interrupted", "--detach")["id"])
    crash_in_a_call(agcon, model, "unknown_outcome")


def crash_in_a_call(agcon, model, title):
    model.script(Reply(slow(title)))
    agcon("run", "--agent", "bold", title, "--detach")
    command = started(agcon, title)
    agcon.kill_host()
    command.kill()


def console_state(agcon):
    drawer, first = Drawer(agcon.home.data_dir / "composer"), agcon("ls")[0]
    drawer.put("a key", Draft("See [paste]", {"[paste]": "one\ntwo"}))
    drawer.remember(Sent("a key", "sent before"))
    marks = Marks(agcon.home.data_dir / "read.json")
    marks.start("local", 7, first["updated_at"])
    marks.save()
    (agcon.home.data_dir / "theme").write_text("light")


def export(agcon, conversation):
    return agcon.cli("export", conversation, "--format", "jsonl").out


def testimony(agcon):
    """What this version says of the home. Each later one has to say as much."""
    roots = [summary["id"] for summary in agcon("ls", "--archived")]
    commands = [
        *([verb, root] for root in roots for verb in ("show", "grants")),
        *(["usage", root, "--by", "agent"] for root in roots),
        ["search", "disk is full"],
    ]
    token = agcon("host", "token", "add", "ops", "--role", "watch")["token"]
    answers = [[words, agcon(*words)] for words in commands]
    return {"made_at": time.time(), "token": token, "answers": answers}


def fill(folder):
    model = ModelServer()
    agcon = Rig(folder, model)
    os.chdir(agcon.workspace)
    (agcon.workspace / "notes.md").write_text("A draft.\n")
    agcon.configure(**AGENTS)
    try:
        for scene in (finished_work, settled_trouble, open_items):
            scene(agcon, model)
        console_state(agcon)
        (folder / "testimony.json").write_text(json.dumps(testimony(agcon)))
        crash_in_a_call(agcon, model, "unrecovered")
    finally:
        agcon.close()
        model.close()
    settings = agcon.home.settings.read_text()
    agcon.home.settings.write_text(settings.replace(model.url, "MODEL_URL"))


def pack(folder, archive):
    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    with tarfile.open(archive, "w:xz") as packed:
        for file in (one for one in files if not one.name.endswith(LEFT_OUT)):
            relocate(file, str(folder), NOWHERE)
            packed.add(file, file.relative_to(folder), filter=anonymous)


def main():
    archive = HERE / "homes" / f"format-{FORMAT}.tar.xz"
    if archive.exists():
        sys.exit(f"{archive} exists. Once it is released, it never changes.")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch).resolve() / "kept").mkdir()
        kept = {"PATH": os.defpath, "HOME": scratch, "LOGNAME": "operator", "TZ": "UTC"}
        os.environ.clear()
        os.environ.update(kept, AGCON_HOME=str(folder / "home"))
        os.environ["PYTHONPATH"] = install_clerk(Path(scratch, "site"))
        fill(folder)
        pack(folder, archive)
    print(f"{archive}: {archive.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
