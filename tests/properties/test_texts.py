"""The parsers of text that an agent or an operator wrote."""

import csv
import io
import json
import shlex
import subprocess
import unicodedata
from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agcon.host.workspace.encodings import sniff
from agcon.model import document
from agcon.model.errors import SettingsError
from agcon.model.grants import Grant
from agcon.model.masking import Mask, MaskedStream
from agcon.model.rules import runs_anywhere
from agcon.model.sections import sections
from agcon.model.tables import parse_toml
from agcon.model.text import as_a_terminal_leaves_it, inert, one_line
from agcon.protocol.files import FileWindow
from agcon.store.search.matching import line_with, searchable
from agcon.ui.dialogs.pages import FilePages
from tests.model.stories import Story
from tests.support.fuzzing import chunkings, examples, made_of

# The shell itself is the judge. Both commands are functions, and PATH is empty, so nothing runs.
PRELUDE = "PATH=; zap() { echo ZAPPED >&3; }; look() { echo LOOKED >&3; }; exec 3>&1 >/dev/null\n"
ZAP = st.sampled_from(["zap", "'zap'", 'z"a"p', "\\zap", "z\\\nap", "z''ap", "A=1 zap"])
GAP = st.sampled_from([" ", "\t", "  ", " \\\n", " 2>&1 ", " </dev/null ", " >&2 ", " 0<&- "])
AROUND = [
    *(
        "look; {}",
        "look && {}",
        "{{ ! look; }} || {}",
        "look | {}",
        "look\n{}",
        "{} & wait",
        "{} # a\nlook",
    ),
    *("( {} )", "{{ {}\n}}", 'look "$( {} )"', "if look; then {}\nfi", "look '#'; {}"),
    *("for a in b; do {}\ndone", "look #'\n{}", "case a in a) {};; esac", "look ' #'; {}"),
    *("look '>'\n{}", "look '>'&{}"),
]


def shell_says(line, folder):
    command = ["/bin/sh", "-c", PRELUDE + line]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return done.stdout.decode().split()


@examples(120)
@given(ZAP, GAP, st.lists(st.sampled_from([*AROUND, "eval"]), max_size=2))
@example(zap="zap", gap=" 2>&1 ", forms=["look '#'; {}"])
@example(zap="zap", gap=" ", forms=["look a\\\\\n{}"])
@example(zap="zap", gap=" ", forms=["look # a\\\n{}"])
def test_a_rule_that_denies_finds_its_command_wherever_the_shell_runs_it(tmp_path, zap, gap, forms):
    line = f"{zap}{gap}all"
    for form in forms:
        line = f"eval {shlex.quote(line)}" if form == "eval" else form.format(line)

    assert "ZAPPED" in shell_says(line, tmp_path)
    assert runs_anywhere(line, "zap *")
    assert runs_anywhere(line, "zap all")


@examples(300)
@given(made_of("zap", " zap ", *" ;&|\n\r\t'\"`$(){}\\#!*=~", most=5))
def test_a_pattern_that_allows_lets_the_shell_run_one_command(tmp_path, rest):
    if Grant(tool="shell", arguments={}, pattern="look *").covers(
        "shell", {"command": f"look {rest}"}
    ):
        assert shell_says(f"look {rest}", tmp_path) in ([], ["LOOKED"])


SEQUENCES = st.sampled_from(
    ["\x1b[2J", "\x1b[?1049h", "\x1b[38;5;1m", "\x1b]0;title\x07", "\x1b]52;c;eA==\x1b\\"]
)


@given(st.lists(st.tuples(made_of(*"a[]0;m é\n\t", most=5), SEQUENCES)))
def test_sequences_go_and_the_text_between_them_stays(parts):
    text, words = "".join(map("".join, parts)), "".join(words for words, _ in parts)

    assert inert(text) == as_a_terminal_leaves_it(text) == words


@examples(200)
@given(made_of("\x1b", "\x1b[", "\x1b]", "\x1bP", "\x1b\\", *"2J;m\x07\x9b\r\n\u202e\u2028"))
def test_no_removal_makes_a_new_sequence(text):
    shown = inert(text)

    assert inert(shown) == shown
    assert shown.replace("\n", "").isprintable()


@examples(120)
@given(made_of(*'ké"\\/\n ', most=6), made_of(*'ké"\\ ', "key-", most=6), st.data())
def test_a_secret_is_masked_as_text_as_json_and_as_bytes_however_it_is_cut(inner, around, data):
    mask = Mask({(value := f"key-{inner}-end"): "K"})
    text = around + data.draw(st.sampled_from([value, json.dumps(value)])) + around
    stream, pieces = MaskedStream(), data.draw(chunkings(text.encode().decode("latin-1")))

    streamed = "".join([*(stream.feed(mask.raw, one) for one in pieces), stream.flush(mask.raw)])

    assert streamed.encode("latin-1").decode() == mask.text(text) == mask.text(mask.text(text))
    assert "[secret:K]" in streamed
    assert "-end" not in streamed


@examples(200)
@given(made_of(*"aAßsSİiıéeÉ\u0301ﬁfΣς한 \n", "\u1112\u1161", "\x1b[1m", most=12), st.data())
def test_a_search_marks_the_very_letters_that_match(text, data):
    folded = searchable(text)
    start = data.draw(st.integers(0, len(folded)))
    wanted = folded[start : start + data.draw(st.integers(1, 4))]

    line = line_with(text, wanted)

    assert "".join(line) in inert(text).replace("\n", " ")
    decomposed = unicodedata.normalize("NFD", wanted.replace("\n", " "))
    assert decomposed in unicodedata.normalize("NFD", searchable(line.match))


@examples(120)
@given(
    made_of(
        *("[a]", "[a.b]", '["a]"]', "[[c]]", "[", "]", "k = ", "1", '"', '"""', "'''", "#", " "),
        *("\n", "\r\n", "\r", "\u2028", "“", "\xa0", "\0", "\ufeff", "9" * 5_000, "[" * 2_000),
    )
)
def test_any_settings_file_is_read_or_refused_in_words_and_its_sections_lose_nothing(text):
    refusal = "not valid TOML"
    try:
        parse_toml(text)
    except SettingsError as error:
        refusal = str(error)

    assert refusal.startswith("not valid TOML")
    assert "".join(one.body + one.tail for one in sections(text)) == text


@examples(120)
@given(
    made_of(
        *("a", " ", "\t", "\n", "\n\n", "\r", "# ", "===", "---", "```", "~~~", "> ", "- ", "`"),
        *("<b>", "<!--", "![a](b)", "![a]", "[a]: b", "\\", "    "),
        most=12,
    )
)
def test_no_text_adds_a_heading_an_image_or_html_to_a_markdown_export(text):
    story = Story()
    story.say(text)
    story.reply(text or "a", calls=[(text, text)])
    story.say("the end")
    exported = "\n\n".join(filter(None, map(document.section, story.entries)))

    tokens = MarkdownIt("commonmark").parse(exported)

    kinds = {inner.type for token in tokens for inner in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "image"}
    assert [t.tag for t in tokens if t.type == "heading_open" and not t.level] == [
        *("h2", "h2", "h3", "h2")
    ]


@given(st.text(st.characters(categories=["L", "N", "P", "Zs"])), st.binary(max_size=40))
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, noise):
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        found = sniff(saved := f"a{text}".encode(encoding))
        assert saved[found.mark_bytes :].decode(found.encoding) == f"a{text}"
    assert sniff(f"é{text}".encode()).encoding == "utf-8"
    assert sniff(noise).description


@given(
    st.lists(st.lists(made_of(*'a,;"\n 漢', most=5), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_csv_file_shows_the_cells_that_were_written(rows, delimiter, end):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=end).writerows([["h1", "h2"], *rows])
    window = FileWindow.model_construct(text=file.getvalue(), size=1, line=1, binary=False)

    lines = FilePages(SimpleNamespace(windows=[window]), "table.csv").pieces(0)

    shown = [[cell.rstrip() for cell, _ in line.left[::2]] for line in lines]
    assert shown == [[one_line(cell) for cell in row] for row in rows]
