import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.masking import Mask, MaskedStream
from agcon.model.secrets import masked
from agcon.model.text import one_line
from agcon.model.values import ToolCall, Workspace
from tests.support.fuzzing import examples

VALUE = "tok-9f8e7d6c5b4a"
MASK = Mask({VALUE: "T"})
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\nw0BAQEFAASCBKcwggSj\n-----END KEY-----"


def streamed(mask, chunks):
    stream = MaskedStream()
    return "".join([*(stream.feed(mask, chunk) for chunk in chunks), stream.flush(mask)])


@examples(400)
@given(
    st.sets(st.text("abc", min_size=3, max_size=5), min_size=1, max_size=3),
    st.lists(st.sampled_from(["a", "b", "c", "ab", " ", "\x1b[31m", "\x1b[K"]), max_size=24),
    st.sets(st.integers(0, 80)),
)
def test_the_result_is_the_same_however_the_text_is_cut(values, parts, cuts):
    mask, text = Mask(dict.fromkeys(values, "X")), "".join(parts)
    edges = [0, *sorted(cuts), len(text) + 80]

    result = streamed(mask, [text[a:b] for a, b in itertools.pairwise(edges)])

    assert result == mask.text(text)
    assert not any(value in result for value in values)


def test_only_an_end_that_could_become_a_value_waits():
    stream = MaskedStream()

    assert stream.feed(MASK, "all is well. ") == "all is well. "
    assert stream.feed(MASK, "it is tok-9") == "it is "
    assert stream.feed(MASK, "0") == "tok-90"
    assert stream.feed(Mask({}), "tok-9") == "tok-9"


def test_a_value_that_goes_on_after_a_pause_never_comes_out_whole():
    stream = MaskedStream()

    said = stream.feed(MASK, "a tok-") + stream.flush(MASK) + stream.flush(MASK)
    said += stream.feed(MASK, "9f8e") + stream.feed(MASK, "7d6c5b4a b")

    assert said == "a tok-[secret:T] b"


def test_an_endless_run_of_overlapping_values_is_not_held_for_ever():
    mask, stream = Mask({"aaaaaa": "A"}), MaskedStream()

    out = "".join(stream.feed(mask, "a" * 1_000) for _ in range(5))

    assert "[secret:A]" in out
    assert "aaaaaa" not in out


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        ({"abcdef": "A", "abcdefgh": "B"}, "abcdefgh abcdef", "[secret:B] [secret:A]"),
        ({"abcdef": "A", "defghi": "B"}, "abcdefghi", "[secret:A]"),
        ({"p.*$\\1(": "A"}, "x p.*$\\1( pq", "x [secret:A] pq"),
        ({"secret": "A"}, "a secret", "a [secret:A]"),
        (
            {VALUE: "A"},
            "\x1b[01;31m\x1b[Ktok\x1b[m\x1b[K-9f8e7d6c5b4a",
            "\x1b[01;31m\x1b[K[secret:A]",
        ),
        ({'pä"ss\\wort': "A"}, json.dumps('pä"ss\\wort'), '"[secret:A]"'),
        ({'pa"ssword': "A"}, json.dumps(json.dumps('pa"ssword')), '"\\"[secret:A]\\""'),
        ({PEM: "A"}, f"{PEM}\n", "[secret:A]\n"),
        (
            {PEM: "A"},
            "-----BEGIN KEY-----\r\nw0BAQEFAASCBKcwggSj",
            "-----BEGIN KEY-----\r\n[secret:A]",
        ),
    ],
)
def test_a_value_is_masked_in_each_form_and_only_once(values, text, expected):
    mask = Mask(values)

    assert mask.text(text) == mask.text(expected) == streamed(mask, text) == expected


def test_bytes_keep_all_else_and_stars_keep_each_offset():
    mask, data = Mask({"pässwort": "P"}), b"\xff\0" + "pässwort".encode() + b"\x80"

    assert mask.data(data) == b"\xff\0[secret:P]\x80"
    assert mask.blanked(data) == b"\xff\0*********\x80"


def test_an_excerpt_shows_no_part_of_a_value_at_its_edges():
    assert MASK.excerpt(f"{VALUE[3:]} {VALUE} {VALUE[:-1]}") == " [secret:T] "
    assert MASK.excerpt("a way to") == "a way to"


def test_an_event_is_masked_at_any_depth_and_in_a_title_that_was_cut():
    call = ToolCall(
        name="t", arguments={VALUE: [{"a": VALUE}, 1]}, title=one_line(f"x {VALUE}", 14)
    )

    clean = masked(ev.ToolProposed(call=call), MASK).call

    assert clean.arguments == {"[secret:T]": [{"a": "[secret:T]"}, 1]}
    assert clean.title == "x …"


def test_a_password_that_is_also_a_name_breaks_nothing_that_agcon_goes_by():
    place = Workspace(kind="directory", path="/srv/postgres")
    created = ev.ConversationCreated(agent="postgres", title="postgres", workspace=place)

    clean = masked(created, Mask({"postgres": "P", "conversation": "C", "directory": "D"}))

    assert clean == created.model_copy(update={"title": "[secret:P]"})
    assert masked(created, MASK) is created
