"""The file after an edit, byte for byte, and the forms that lead to one."""

import tomllib
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from agcon import sdk
from agcon.model.errors import ConflictError, SettingsError
from agcon.model.masking import Mask
from agcon.protocol.editing import Draft, drafting
from agcon.protocol.forms import as_typed, entries_of, revision, values_of
from agcon.protocol.setup import Entry

FILE = """\
# Our agents.
default_agent = "a"   # the usual one

[agents.a]
runtime = 'builtin'
model = "ollama:x"    # the small one
instructions = '''
[agents.b]
is not a header here'''

[agents.a.budget]
usd = 2   # a day's worth
tokens = 500_000

# The coder.
[agents.b]
runtime = "codex"

# What it costs.
[prices.x]
input = 1
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "config.toml").write_text(FILE)
    return path


def edit(path, key, **values):
    with drafting(path) as draft:
        draft.put(key, values)
        draft.write()
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("key", "values", "old", "new"),
    [
        (("agents", "a"), {"model": "ollama:y"}, "ollama:x", "ollama:y"),
        (("agents", "b"), {"env": {"A": "1"}}, '"codex"\n', '"codex"\nenv = { A = "1" }\n'),
        (("agents", "a"), {"budget": {"usd": 3, "tokens": 500_000}}, "usd = 2", "usd = 3"),
        (("agents", "a"), {"runtime": None}, "runtime = 'builtin'\n", ""),
        (("agents", "c.1"), {"x": ["é"]}, "t = 1\n", 't = 1\n\n[agents."c.1"]\nx = ["é"]\n'),
        ((), {"default_agent": "b"}, '"a"   #', '"b"   #'),
    ],
)
def test_an_edit_changes_its_own_line_and_no_other(path, key, values, old, new):
    assert edit(path, key, **values) == FILE.replace(old, new)


def test_a_removal_takes_the_subtables_and_leaves_the_next_tables_comment(path):
    with drafting(path) as draft:
        draft.remove("agents", "a")

    assert draft.text == FILE[: FILE.index("[agents.a]")] + FILE[FILE.index("# The coder") :]


@pytest.mark.parametrize(
    "text",
    ["agents = { a = { x = 1 } }", "agents.a.x = 1\n", "[agents]\na.x = 1", "[agents.a]\nx = 1"],
)
def test_other_ways_to_write_a_table_can_be_edited_too(path, text):
    path.write_text(text)
    edit(path, ("agents", "b"), y=2)
    edit(path, (), default_agent="b")
    assert tomllib.loads(edit(path, ("agents", "a"), z=3))["agents"]["a"] == {"x": 1, "z": 3}
    with drafting(path) as draft:
        draft.remove("agents", "a")
    assert tomllib.loads(draft.text) == {"default_agent": "b", "agents": {"b": {"y": 2}}}


def test_the_mark_the_line_ends_the_mode_and_the_link_stay(path, tmp_path):
    path.write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    path.chmod(0o640)
    (link := tmp_path / "link.toml").symlink_to(path)

    after = edit(link, ("agents", "b"), x=1)

    assert after == "\ufeff" + FILE.replace('"codex"\n', '"codex"\nx = 1\n').replace("\n", "\r\n")
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)


def test_a_new_file_is_private(tmp_path):
    path = tmp_path / "new" / "config.toml"
    assert edit(path, ("hosts", "p"), url="ssh://p") == '[hosts.p]\nurl = "ssh://p"\n'
    assert path.stat().st_mode & 0o777 == 0o600


def test_another_persons_change_is_never_overwritten(path):
    draft = Draft(path)
    seen = revision(draft.tables("agents")["b"])
    draft.put(("agents", "b"), {"x": 1})
    path.write_text(theirs := FILE.replace("codex", "pi"))

    with pytest.raises(ConflictError, match="changed meanwhile"):
        draft.write()
    with pytest.raises(ConflictError, match="'b' was changed meanwhile"):
        Draft(path).require("agents", "b", exists=True, seen=seen)
    assert path.read_text() == theirs
    assert not list(path.parent.glob(".config*"))


class PlugInSettings(sdk.RuntimeSettings):
    port: int
    """Where it
    listens."""
    mode: Literal["fast", "safe"] | None = Field(default="safe", description="How careful.")
    flags: tuple[str, ...] = ("-v", "a b")
    loud: bool = False
    labels: dict[str, str] = Field(default_factory=dict)


def test_a_form_comes_from_the_settings_model():
    assert entries_of(PlugInSettings, {"loud": "Says more.", "port": "Not this."}) == [
        Entry(key="port", kind="number", required=True, about="Where it listens."),
        Entry(key="mode", default="safe", choices=("fast", "safe"), about="How careful."),
        Entry(key="flags", kind="list", default="-v 'a b'"),
        Entry(
            key="loud",
            kind="switch",
            default="false",
            choices=("true", "false"),
            about="Says more.",
        ),
        Entry(key="labels", kind="table"),
    ]


def value(key, kind, text, environment=None):
    entries, mask = [Entry(key=key, kind=kind)], Mask({"a-known-secret": "T"})
    return values_of({key: text}, entries, ["t"], environment or {}, mask)[key]


@given(st.text(st.sampled_from("a \"'\\\n\t[]{}#=,é\x7f"), max_size=8))
def test_what_a_form_shows_reads_back_the_same(text):
    for kind, held in (("text", text), ("list", [text, "b"]), ("table", {text: [text]})):
        assert value("k", kind, as_typed(held)) == held


@pytest.mark.parametrize(
    ("key", "kind", "text"),
    [
        ("api_key_env", "text", "a81f0c9b7d2e4f6a8b1c3d5e7f90"),
        ("instructions", "text", "Use sk-abcdefghijklmnopqrstuvwx."),
        ("command", "list", "agent --key from-the-environment"),
        ("headers", "table", 'Authorization = "Bearer abcdefgh"'),
        ("env", "table", 'X = "a-known-secret"'),
        ("env", "table", 'X = "[secret:T]"'),
    ],
)
def test_a_key_is_refused_and_not_echoed(key, kind, text):
    with pytest.raises(SettingsError, match=f"t.{key}: this looks like a key") as raised:
        value(key, kind, text, {"MY_KEY": "from-the-environment"})
    assert text[-8:] not in str(raised.value)


def test_the_name_of_a_key_is_taken():
    assert value("api_key_env", "text", "PROD_2_OPENAI_API_KEY") == "PROD_2_OPENAI_API_KEY"
    assert value("headers", "table", 'Authorization = "Bearer {TOKEN}"')
