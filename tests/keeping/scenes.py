"""Conversations to keep, and a look at what a home still holds."""

import contextlib
import json

from tests.support.model_server import Gate, Reply, shell


def said(agcon, prompt, answer="Done."):
    agcon.model.script(Reply(answer))
    return agcon("run", prompt)["id"]


def held(agcon, prompt, *parts):
    """A conversation whose reply stops at a gate."""
    gate = Gate()
    agcon.model.script(Reply(*parts, gate, "The end."))
    conversation = agcon("run", prompt, "--detach")["id"]
    assert gate.reached.wait(60)
    return conversation, gate


def spilling(word):
    """The word is only in the middle, which the log does not hold."""
    return shell(f"seq 20000; echo {word[:3]}''{word[3:]}; seq 20000")


def spilled_call(agcon, conversation):
    ends = agcon.events(conversation, "tool_ended")
    (call,) = (end["id"] for end in ends if end["result"]["output_file"])
    return call


def files_with(home, word):
    found = []
    for path in home.data_dir.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # SQLite's side files come and go.
            if path.is_file() and word.encode() in path.read_bytes():
                found.append(path.name)
    return sorted(found)


def exported(agcon, conversation):
    lines = agcon.cli("export", conversation, "--format", "jsonl").out.splitlines()
    return [json.loads(line) for line in lines]


def saved(agcon, lines):
    path = agcon.workspace.parent / "export.jsonl"
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return path
