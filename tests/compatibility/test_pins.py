"""The public surface is as on record in `pins/`, or has only grown."""

import json

import pytest

from agcon import sdk
from tests.compatibility import pinning, shapes, surface
from tests.elsewhere.histories import Histories
from tests.support.model_server import Reply
from tests.support.rig import toml

WITHOUT_JSON = {"agcon", "agcon demo", "agcon host serve", "agcon host pipe"}
NEEDS_A_SERVER = {"agcon tasks"}
"""It prints `AgentTask`, which is pinned with the wire."""

ASKED = """
    keys; ls; inbox; agents; agents careful; doctor; config; notify; completion bash
    ls --host all; inbox --host all; agents --host all; host status --host all; usage --host all
    show DONE; wait DONE; tail DONE; history DONE; world DONE; grants GRANTED; inspect ITEM
    export DONE; export DONE --format md; export DONE --format otlp
    trace DONE; trace DONE CALL; output DONE CALL; usage; usage DONE; budget DONE
    search disk; digest --after 0; digest --since 2020-01-01 --host all
    files DONE; files DONE --changed; files DONE --find notes; files DONE --turns; diff DONE
    cat DONE notes.md; cat DONE notes.md --output copy
    restore DONE notes.md --dry-run; restore DONE notes.md
    handoff DONE --preview; handoff DONE clerk --preview; repair DONE trim --preview
    repair DONE trim; fork DONE; rename DONE new; archive DONE; unarchive DONE; handoff DONE clerk
    send DONE more; run --agent clerk go; budget GRANTED --usd 9; import EXPORT
    send WAITING later --detach; unqueue WAITING; stop WAITING; resume WAITING --detach
    answer ITEM deny --detach; resume --all --yes --detach
    elsewhere; follow KEY --detach; follow KEY; adopt KEY
    delete GRANTED --yes; prune --older-than 0s --dry-run; show nobody
    config agent add new runtime=clerk; config agent set new name=New; config agent test new
    config agent keys builtin; config agent remove new; config host keys
    config host add far url=ssh://far ssh=false; config host set far heartbeat_s=5; config
    config host test far; config host remove far
    host token add new; host token list; host token revoke new
    host status; host logs; host stop --force; host salvage
"""


@pytest.mark.parametrize("name", surface.PINS)
def test_the_surface_is_as_pinned(name):
    pinning.check(name, surface.PINS[name]())


def test_every_command_takes_json_and_host():
    assert all(set(surface.EVERYWHERE) <= parser.flags().keys() for parser in surface.parsers())


def test_a_script_can_name_every_command_of_the_protocol():
    assert all(getattr(sdk.commands, one.__name__) is one for one in surface.wire_commands())


def test_the_json_of_every_command_is_as_pinned(oldest, agcon, model):
    pi = Histories("pi", oldest.folder / "other", agcon.workspace)
    agcon("config", "agent", "add", "pi", "runtime=pi", f"env={toml(pi.environment)}")
    model.aside = lambda request: Reply("Done.")
    done = oldest["finished"]["id"]
    agcon("rename", done, "exported again")
    (export := oldest.folder / "again.jsonl").write_text(agcon.cli("export", done, "--json").out)
    names = {
        "DONE": done,
        "CALL": agcon.events(done, "tool_proposed")[0]["id"],
        "GRANTED": oldest["granted"]["id"],
        "WAITING": oldest["question"]["id"],
        "ITEM": oldest["approval"]["inbox"][0]["id"],
        "KEY": pi.add("finished", "a-key"),
        "EXPORT": export,
    }
    models = shapes.keys_of_models(surface.results_schema())
    asked, lines = [one.strip() for one in ASKED.strip().replace("\n", ";").split(";")], set()

    for command in asked:
        result = agcon.cli(*(names.get(word, word) for word in command.split()), "--json")
        assert ('{"error": {' in result.out) == (command == "show nobody"), result
        for line in result.out.splitlines():
            lines.update(shapes.of_value(f"{command} prints $", json.loads(line), models))

    pinning.check("json", lines)
    runnable = {parser.prog for parser in surface.parsers() if parser.get_default("handler")}
    met = {name for name in runnable for one in asked if f"agcon {one} ".startswith(f"{name} ")}
    assert runnable - met <= WITHOUT_JSON | NEEDS_A_SERVER


def test_a_lost_line_is_a_break_even_while_recording_and_a_new_one_has_to_be_recorded(tmp_path):
    pinning.check("a", ["old"], tmp_path, recording=True)

    with pytest.raises(AssertionError, match=r"(?s)BREAK.*\nold$"):
        pinning.check("a", ["renamed"], tmp_path, recording=True)
    with pytest.raises(AssertionError, match=r"RECORD_PINS=1 pytest tests/compatibility\nnew$"):
        pinning.check("a", ["old", "new"], tmp_path, recording=False)

    assert (tmp_path / "a.txt").read_text() == "old\n"
