"""Declared commands: arguments are data, and files carry the output."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.tools.shed import SECRETS, command

EACH_WORD = ("printf", "<%s>")
HOSTILE = "a b; touch made $(touch made) `touch made` | > made '\"\n{y} {workspace} * ~"


async def test_an_argument_arrives_as_it_was_written(shed):
    shed.configure(["t"], tools={"t": command(*EACH_WORD, "{x}", "x={x}", "{{x}}", x="string")})

    result = await shed.use("t", x=HOSTILE)

    assert result.output == f"<{HOSTILE}><x={HOSTILE}><{{x}}>"
    assert list(shed.workspace.iterdir()) == []
    assert shed.recorded == ["tool_started", "tool_ended"]
    assert shed.events[0].process


async def test_lists_defaults_and_missing_arguments_shape_the_words(shed):
    words = ("{pods}", "--since={since}", "--tail={tail}", "--all={all}", "{.items[*]}")
    arguments = {"pods": "array", "since": "string", "all": "boolean"}
    tail = {"type": "integer", "default": 10}
    table = command(*EACH_WORD, *words, required=False, tail=tail, **arguments)
    shed.configure(["t"], tools={"t": table})

    usual = await shed.use("t", pods=["a", "b c"], since=None, all=True)
    whole = await shed.use("t", tail=3.0)

    assert usual.output == "<a><b c><--tail=10><--all=true><{.items[*]}>"
    assert whole.output == "<--tail=3><{.items[*]}>"


async def test_all_arguments_are_json_on_standard_input(shed):
    tools = {"t": command("cat", body="string"), "deaf": command("true", body="string")}
    shed.configure(["t", "deaf"], tools=tools)

    result = await shed.use("t", body="é\n" * 200_000)

    assert json.loads(Path(result.output_file).read_text()) == {"body": "é\n" * 200_000}
    assert result.output_file in result.output
    assert len(result.output) < 17_000
    assert (await shed.use("deaf", body="x" * 200_000)).outcome == "ok"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "'x' is a required property"),
        ({"x": 1}, "x: 1 is not of type 'string'"),
        ({"x": "a", "y": 1}, "'y' was unexpected"),
        ({"x": "--force"}, "x begins with '-', so it would be read as an option"),
        ({"x": "a\0b"}, "zero byte"),
    ],
)
async def test_arguments_that_do_not_fit_run_nothing(shed, arguments, complaint):
    shed.configure(["t"], tools={"t": command("touch", "made", "{x}", x="string")})

    result = await shed.use("t", **arguments)

    assert (result.outcome, shed.recorded) == ("error", ["tool_ended"])
    assert complaint in result.output


async def test_a_dash_is_allowed_where_it_cannot_be_a_surprise(shed):
    arguments = {"flag": {"enum": ["-l"]}, "n": "integer", "x": "string"}
    shed.configure(
        ["t"], tools={"t": command(*EACH_WORD, "{flag}", "{n}", "--", "{x}", **arguments)}
    )

    assert (await shed.use("t", flag="-l", n=-3, x="-f")).output == "<-l><-3><--><-f>"


async def test_a_command_gets_the_secrets_that_it_declares_and_no_result_shows_them(shed):
    tools = {
        "t": command("env", secrets=["TOKEN"], env={"AUTH": "Bearer {TOKEN}"}),
        "other": command("true", secrets=["OTHER"]),
    }
    shed.configure(["t", "other"], tools=tools)

    lines = (await shed.use("t")).output.splitlines()

    assert {"TOKEN=[secret:TOKEN]", "AUTH=Bearer [secret:TOKEN]"} <= set(lines)
    assert not any("OTHER" in line for line in lines)


async def test_conversations_that_run_at_once_each_see_their_own_workspace(shed):
    script = (
        'touch "$2/$AGCON_CONVERSATION"; until [ -e "$2/c0" -a -e "$2/c7" ]; do sleep 0.02; done'
    )
    script += '; echo "$PWD $AGCON_WORKSPACE $1"'
    table = command("sh", "-c", script, "sh", "{workspace}", "{settings_dir}", save_to="out.txt")
    shed.configure(["t"], tools={"t": table})
    places = [shed.folder / f"w{number}" for number in range(8)]

    async def work(number, place):
        place.mkdir()
        async with shed.resolved(f"c{number}", place) as box:
            await shed.use("t", box)

    await asyncio.gather(*(work(*one) for one in enumerate(places)))

    assert all((one / "out.txt").read_text() == f"{one} {one} {one}\n" for one in places)


@pytest.fixture
def lands(shed):
    script = 'echo "key $TOKEN"; seq 50000; echo warning >&2; exit "$1"'
    keys = {
        "save_to": "logs/{name}.log",
        "secrets": ["TOKEN"],
        "name": "string",
        "status": "integer",
    }
    shed.configure(["t"], tools={"t": command("sh", "-c", script, "sh", "{status}", **keys)})
    return shed.workspace / "logs" / "api.log"


async def test_output_lands_in_the_workspace_and_the_model_gets_a_sample(shed, lands):
    result = await shed.use("t", name="api", status=0)

    assert lands.read_text().splitlines() == ["key [secret:TOKEN]", *map(str, range(1, 50_001))]
    assert result.output.startswith("Saved to logs/api.log: 50,001 lines, 288,913 bytes. It begins")
    assert result.output.endswith("\nwarning")
    assert len(result.output) < 2_200
    assert list((shed.folder / "output").iterdir()) == []


async def test_a_failed_command_leaves_the_earlier_file_alone(shed, lands):
    lands.parent.mkdir()
    lands.write_text("good")

    result = await shed.use("t", name="api", status=2)

    assert (result.outcome, lands.read_text()) == ("error", "good")
    assert result.output.endswith("warning\n[exit status 2]")
    (kept,) = (shed.folder / "output").iterdir()
    assert str(kept) in result.output
    assert SECRETS["TOKEN"] not in kept.read_text()


@pytest.mark.parametrize("name", ["../x", "a/b", ".hidden", ""])
async def test_an_argument_cannot_choose_where_output_lands(shed, lands, name):
    assert "part of a file's name" in (await shed.use("t", name=name, status=0)).output
    assert shed.recorded == ["tool_ended"]


@pytest.mark.parametrize("linked", ["before", "meanwhile"])
async def test_output_never_follows_a_link_out_of_the_workspace(shed, linked):
    (outside := shed.folder / "outside").mkdir()
    if linked == "before":
        (shed.workspace / "logs").symlink_to(outside)
    shed.configure(["t"], tools={"t": command("ln", "-s", str(outside), "logs", save_to="logs/x")})

    assert (await shed.use("t")).outcome == "error"
    assert list(outside.iterdir()) == []


async def test_a_time_limit_ends_the_command(shed):
    shed.configure(["t"], tools={"t": command("sleep", "600", timeout_s=0.1)})

    assert (await shed.use("t")).output == "[ended after its time limit of 0.1 s]"


async def test_a_missing_program_or_a_bad_schema_stops_the_run(shed):
    shed.configure(["t"], tools={"t": command("no-such-program")})
    assert "Tool t: its program 'no-such-program' is not on PATH." in await shed.refusal()

    shed.configure(["t"], tools={"t": command("true", x="text")})
    assert "input schema of command.t is not valid: properties.x.type" in await shed.refusal()


@pytest.mark.parametrize("script", ["{settings_dir}/work/run.sh", "{workspace}/run.sh", "run.sh"])
async def test_a_sandboxed_agent_gets_no_tool_that_it_could_rewrite(shed, script):
    (shed.workspace / "run.sh").write_text("true\n")
    shed.configure(["t"], tools={"t": command("sh", "-e", script)})
    assert (await shed.use("t")).outcome == "ok"

    shed.confined = True

    assert "run.sh is in the workspace" in await shed.refusal()
