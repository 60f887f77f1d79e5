"""What the built-in tools give the model, and what they leave on disk."""

import json

import pytest

from agcon.runtimes.builtin.tools.reading import READ_CHARACTERS
from agcon.runtimes.secrets import known
from tests.support.model_server import call, shell

VALUE = "tok-9f8e7d6c5b4a"


@pytest.fixture(autouse=True)
def secret(bench, nothing_known):
    known.learn({VALUE: "T"})
    (bench.workspace / "app.conf").write_text(f"user = ops\ntoken = {VALUE}\n")
    yield
    assert VALUE[4:] not in json.dumps(bench.model.sent("tool"))


async def test_output_is_masked_before_it_reaches_its_file(bench):
    slowly = "grep -o 'tok-.*' app.conf | fold -w1 | while read c; do env printf %s $c; done"
    command = f"seq 9000; {slowly}; echo; grep --color=always 9f8 app.conf; printf '\\377 tok'"

    (result,) = await bench.use(shell(command))

    assert result.output.endswith("9000\n[secret:T]\ntoken = [secret:T]\n\ufffd tok")
    (saved,) = bench.output.glob("*.out")
    assert saved.read_bytes().endswith(b"9000\n[secret:T]\ntoken = [secret:T]\n\xff tok")


async def test_a_read_or_a_search_gives_away_no_part_of_a_value(bench):
    (bench.workspace / "long").write_text("x" * (READ_CHARACTERS - 12) + VALUE + " end\n")

    read, cut, guess, found = await bench.use(
        call("read_file", path="app.conf"),
        call("read_file", path="long"),
        call("search", pattern="tok-9[a-f]"),
        call("search", pattern="end"),
    )

    assert read.output == "user = ops\ntoken = [secret:T]\n"
    assert "tok-" not in cut.output
    assert guess.output == "No matches."
    assert found.output.endswith("x[secret:T] end")


async def test_a_marker_is_never_written_over_the_secret_that_it_stands_for(bench):
    whole, part = await bench.use(
        call("write_file", path="app.conf", content="user = ci\ntoken = [secret:T]\n"),
        call("edit_file", path="app.conf", old_text="ops", new_text="ci"),
    )

    assert (whole.outcome, part.outcome) == ("error", "ok")
    assert (bench.workspace / "app.conf").read_text() == f"user = ci\ntoken = {VALUE}\n"


async def test_a_call_that_the_log_could_not_hold_as_it_is_does_not_run(bench):
    (result,) = await bench.use(shell(f"touch {VALUE}"))

    assert "hold the value of a secret" in result.output
    assert [path.name for path in bench.workspace.iterdir()] == ["app.conf"]
