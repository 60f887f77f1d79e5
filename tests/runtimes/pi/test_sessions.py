"""Session files: reading how they end, mending them, and taking up someone else's."""

import asyncio
import os
from pathlib import Path

import pytest

from agcon.model.agents import Agent
from agcon.model.base import new_entry_id
from agcon.model.inbox import Decision
from agcon.model.values import ToolResult, Workspace
from agcon.runtimes.interface import Assignment, Completed
from agcon.runtimes.pi import PiRuntime, sessions
from tests.runtimes.pi import program
from tests.runtimes.pi.conftest import bash
from tests.support.model_server import Reply

LINES = Path(__file__).with_name("captured").joinpath("session.jsonl").read_text().splitlines(True)
AFTER_ONE_OF_TWO_RESULTS = 6


@pytest.fixture
def session(tmp_path):
    def session(lines, tail=""):
        (path := tmp_path / "theirs.jsonl").write_text("".join(LINES[:lines]) + tail)
        return path

    return session


@pytest.mark.parametrize(
    ("lines", "unanswered", "answer"),
    [
        (4, [], None),
        (5, ["bash", "read"], None),
        (AFTER_ONE_OF_TWO_RESULTS, ["read"], None),
        (12, [], None),
        (13, [], None),
        (14, [], "All done."),
    ],
)
def test_a_session_cut_anywhere_says_what_it_lacks(session, lines, unanswered, answer):
    ending = sessions.read_ending(session(lines))
    assert ([call.name for call in ending.unanswered], ending.answer) == (unanswered, answer)


def test_results_are_added_after_a_torn_line_and_nothing_is_rewritten(session):
    path = session(5, tail=LINES[5][:50])
    before, ending = path.read_text(), sessions.read_ending(path)

    results = {call.id: ToolResult(outcome="ok", output="é") for call in ending.unanswered}
    sessions.add_results(path, ending, results)

    assert path.read_text().startswith(f"{before}\n")
    assert sessions.read_ending(path).unanswered == ()


@pytest.mark.parametrize("text", ["", "\0\0\0", "[]\n", LINES[3]])
def test_a_file_that_is_no_session_is_named(session, text):
    with pytest.raises(sessions.UnusableSessionError, match=r"theirs\.jsonl does not begin"):
        sessions.read_ending(session(0, tail=text))


class Resumed:
    """A turn with no history and no messages, whose checkpoint names a file."""

    stopping = False

    def __init__(self, folder, table, file):
        (workspace := folder / "work").mkdir()
        settings = {key: value for key, value in table.items() if key != "runtime"}
        self.assignment = Assignment(
            conversation="c",
            execution="e",
            reason="resume",
            agent=Agent(id="a", runtime="pi", name="a", settings=settings),
            targets=(),
            workspace=Workspace(kind="directory", path=str(workspace)),
            output_dir=str(folder / "output"),
            environment=dict(os.environ),
            checkpoint={"session_file": str(file)},
            open_calls=(),
        )
        self.text = ""

    def write(self, block, channel, text, model_call=None):
        self.text += text

    async def begin_model_call(self, model):
        return new_entry_id()

    async def ask(self, question):
        return Decision(action="allow")

    async def take_messages(self):
        return []

    def report(self, *events):
        pass

    history = record = take_messages
    pulse = report

    async def run(self):
        runtime = PiRuntime()
        try:
            return await asyncio.wait_for(runtime.run(self), 60)
        finally:
            await runtime.close()


@pytest.mark.outside
async def test_a_foreign_session_goes_on_in_a_copy_in_our_workspace(session, tmp_path, model):
    path = session(AFTER_ONE_OF_TWO_RESULTS)
    before = path.read_bytes()
    model.script(Reply(bash("pwd")), Reply("Adopted."))

    outcome = await Resumed(tmp_path, program.relayed(tmp_path, model), path).run()

    assert (outcome, path.read_bytes()) == (Completed(answer="Adopted."), before)
    finished, lost, directory = model.sent("tool")
    assert (finished[:5], lost[:15]) == ("hello", "Outcome unknown")
    assert directory.strip() == str(tmp_path / "work")


async def test_an_answer_that_only_pi_had_stored_needs_no_model_call(session, tmp_path):
    turn = Resumed(tmp_path, {"command": ["false"]}, session(len(LINES)))
    assert (await turn.run(), turn.text) == (Completed(answer="All done."), "All done.")
