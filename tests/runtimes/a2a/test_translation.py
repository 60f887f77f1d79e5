"""What A2A's frames mean. Those in `captured/` came from the SDK's server, running `agents.py`."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from agcon.model.entries import TextEntry
from agcon.model.masking import Mask
from agcon.runtimes.a2a import translation, wire
from agcon.runtimes.a2a.archive import sighting_of
from agcon.runtimes.a2a.checkpoint import Pause
from agcon.runtimes.a2a.link import Link
from agcon.runtimes.a2a.transcript import Transcript
from agcon.runtimes.a2a.translation import Progress, Said, TooLargeError
from agcon.runtimes.secrets import known
from agcon.runtimes.transport.http import RefusalError, Server, ServerSettings


@pytest.fixture(params=["1.0", "0.3"])
def captured(request):
    return json.loads((Path(__file__).parent / "captured" / f"{request.param}.json").read_text())


def read(*events):
    progress, texts = Progress(), {}
    for event in events:
        texts |= {one.block: one.text for one in progress.take(event) if not one.by_user}
    return progress, {block: text for block, text in texts.items() if text}


def streamed(scene):
    return read(*map(wire.event_of, scene["stream"]))


def chunk(*parts, key="a", name=None, append=False, task="t"):
    artifact = {"artifactId": key, "name": name, "parts": parts}
    return wire.event_of(
        {"artifactUpdate": {"taskId": task, "artifact": artifact, "append": append}}
    )


def files(progress):
    return {file.name: file.url or bytes(file.data) for file in progress.files}


def test_chunks_make_the_answer_and_a_status_is_a_preamble(captured):
    progress, texts = streamed(captured["answer"])

    assert list(texts.values()) == ["Looking.", "First half, second half."]
    assert (progress.status.state, progress.answer) == ("completed", "First half, second half.")


def test_a_question_is_the_words_of_its_status(captured):
    progress, _ = streamed(captured["ask"])

    assert (progress.status.state, progress.words) == ("input-required", "Which region?")


def test_a_bare_message_to_a_waiting_task_is_its_next_question(captured):
    progress, _ = streamed(captured["ask"])

    progress.take(wire.event_of({"message": {"messageId": "m", "parts": [{"text": "Say again?"}]}}))

    assert (progress.status.state, progress.words) == ("input-required", "Say again?")


def test_each_kind_of_part_makes_a_file(captured):
    assert files(streamed(captured["files"])[0]) == {
        "report.md": b"# One\n# Two\n",
        "_chart.png": b"\x89PNG\xff\xfe",
        "counts.json": b'{\n  "errors": "many"\n}\n',
        "near.txt": "http://127.0.0.1:8000/near.txt",
        "far.txt": "http://localhost:8000/far.txt",
    }


@pytest.mark.parametrize("scene", ["answer", "ask", "files"])
def test_a_snapshot_says_what_the_stream_said(captured, scene):
    live, texts = streamed(captured[scene])
    snapshot = wire.Task.model_validate(captured[scene]["snapshot"])

    later, again = read(snapshot, snapshot)

    assert (again, files(later), later.answer) == (texts, files(live), live.answer)


def test_a_task_is_sighted_by_its_first_prompt(captured):
    sighting = sighting_of(wire.Task.model_validate(captured["ask"]["snapshot"]), "there")

    assert (sighting.title, sighting.standing) == ("ask", "waiting")


def test_an_answered_pause_is_told_from_the_next_one(captured):
    status = streamed(captured["ask"])[0].status
    pause, other = Pause.of(status), wire.Message.model_validate({"messageId": "next"})

    assert pause.is_shown_by(status)
    assert pause.is_shown_by(status.model_copy(update={"message": None}))
    assert not pause.is_shown_by(status.model_copy(update={"message": other}))
    assert not pause.is_shown_by(status.model_copy(update={"message": None, "timestamp": "later"}))


def test_an_artifact_is_replaced_unless_a_chunk_appends():
    progress, _ = read(
        chunk({"text": "Draft"}), chunk({"text": "Final"}), chunk({"text": "!"}, task="other")
    )

    assert progress.answer == "Final"


def test_only_the_first_chunk_need_name_its_file_and_names_never_clash():
    first, rest = {"raw": "-_8", "filename": "dump"}, {"raw": "QQ==", "mediaType": "image/png"}
    progress, _ = read(chunk(first), chunk(rest, append=True), chunk(first, key="b"))

    assert list(files(progress).values()) == [b"\xfb\xffA", b"\xfb\xff"]


@pytest.mark.parametrize("name", ["..", "/etc/passwd", "a\0b\x1b", "é" * 500, ".", "a" + "." * 200])
def test_a_files_name_is_one_plain_step(name):
    (safe,) = files(read(chunk({"text": "x", "filename": name}))[0])

    assert (Path(safe).name, safe[0] != ".", safe.isprintable()) == (safe, True, True)
    assert len(safe.encode()) < 255


def saying(*texts, name=None):
    messages = [
        {"messageId": name or f"m{number}", "parts": [{"text": text}]}
        for number, text in enumerate(texts)
    ]
    statuses = [{"state": "working", "message": one} for one in messages]
    snapshot = {"id": "t", "history": messages[:-1], "status": statuses[-1]}
    updates = [{"statusUpdate": {"taskId": "t", "status": one}} for one in statuses]
    return [*map(wire.event_of, updates)], wire.event_of({"task": snapshot})


@pytest.mark.parametrize(
    ("name", "pieces", "blocks"),
    [
        (None, ["It", " is", " ful", "l", ".", "Clear it."], ["It is full.", "Clear it."]),
        (None, ["It ", "is ", "full.", "It is full."], ["It is full."]),
        (None, ["磁盘", "满了", "。"], ["磁盘满了。"]),
        (None, ["Looking.", "reading logs", "done"], ["Looking.", "reading logs", "done"]),
        ("one", ["The", " a", " b", " a", "ge"], ["The a b age"]),
        ("one", ["It", "It is", "It is full."], ["It is full."]),
    ],
)
def test_tokens_that_come_as_statuses_make_one_block(name, pieces, blocks):
    updates, snapshot = saying(*pieces, name=name)
    halfway = saying(*pieces[:2], name=name)[1]

    for events in (updates, [snapshot], [*updates, snapshot], [halfway, *updates[2:], snapshot]):
        assert list(read(*events)[1].values()) == blocks


def test_streamed_tokens_are_the_answer_and_an_artifact_does_not_double_them():
    updates, _ = saying("It", " is", " full.")

    assert read(*updates)[0].answer == "It is full."
    assert list(read(*updates, chunk({"text": "It is full."}))[1].values()) == ["It is full."]


def test_what_follows_a_question_is_not_a_piece_of_it():
    (asks, goes_on), _ = saying("Which one? ", "Thanks.")
    waits = asks.status.model_copy(update={"state": "input-required"})

    _, texts = read(asks.model_copy(update={"status": waits}), goes_on)

    assert list(texts.values()) == ["Which one? ", "Thanks."]


def test_data_in_a_message_is_shown():
    message = {"message": {"role": "ROLE_AGENT", "parts": [{"text": "Fill in"}, {"data": {}}]}}

    assert read(wire.event_of(message))[0].answer == "Fill in\n\n```json\n{}\n```"


def test_a_task_is_bounded_but_snapshots_do_not_add_up(monkeypatch):
    monkeypatch.setattr(translation, "MOST_BYTES", 10)
    progress, _ = read(*[chunk({"text": "123456"})] * 5)

    with pytest.raises(TooLargeError):
        progress.take(chunk({"text": "123456"}, append=True))


@pytest.mark.parametrize(
    "frame",
    [[], {}, {"task": {"id": "t"}}, {"kind": "task"}, {"message": {"parts": [{"raw": "A"}]}}],
)
def test_a_frame_that_is_no_event_is_refused(frame):
    with pytest.raises(ValueError, match=r"no event|validation error"):
        wire.event_of(frame)


def link_for(card):
    server = Server("a", ServerSettings(url="http://127.0.0.1:8000"), {})
    return Link(server, wire.Card.model_validate(card), None)


def test_a_card_in_either_form_gives_the_protocol(captured):
    card = captured["card"]
    version = card["supportedInterfaces"][0]["protocolVersion"]
    if version == "0.3":
        del card["supportedInterfaces"]

    assert (link_for(card).version, link_for(card).streams) == (version, True)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "http://127.0.0.1:8001/"}, "names another server"),
        ({"url": "https://127.0.0.1:8000/"}, "names another server"),
        ({"url": "http://127.0.0.1:8000@localhost/"}, "names another server"),
        ({"url": "http://127.0.0.1:8000/", "preferredTransport": "GRPC"}, "offers GRPC 0.3"),
        ({}, "offers no interface"),
    ],
)
def test_a_card_that_cannot_be_used_says_why(keys, words):
    with pytest.raises(RefusalError, match=words):
        link_for({"name": "agent"} | keys)


def after_runs(*runs):
    """Each run is the texts that the server gave for one block. It returns the entries' texts."""
    entries = {}

    def write(block, channel, text):
        if text:
            entries[block] = entries.get(block, "") + known.mask().text(text)

    for texts in runs:
        history = [TextEntry.model_construct(id=id, text=text) for id, text in entries.items()]
        Transcript(SimpleNamespace(write=write), history).show(Said("b", text) for text in texts)
    return list(entries.values())


def test_a_later_run_shows_only_what_is_new():
    assert after_runs(["a", "ab", "a"], ["a", "ab"], ["abc", "abcd"], ["abcde"]) == [
        "ab",
        "cd",
        "e",
    ]
    assert after_runs(["draft", "final"], ["final!"], ["other"], ["other"]) == [
        "draft",
        "final",
        "!",
        "other",
    ]


def test_a_masked_secret_does_not_make_a_text_show_twice(monkeypatch):
    monkeypatch.setattr(known, "_mask", Mask({"hunter2-hunter2": "KEY"}))

    shown = after_runs(["is hunter2-hunter2"], ["is hunter2-hunter2, yes"])

    assert shown == ["is [secret:KEY]", ", yes"]
