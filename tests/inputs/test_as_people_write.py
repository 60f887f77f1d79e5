"""Figures, paths and files, in the forms that people type and save."""

import json
from decimal import Decimal

import pytest

from agcon.config.settings import SettingsFile
from agcon.model.errors import SettingsError
from agcon.model.tables import checked, parse_toml
from agcon.model.usage import Caps
from agcon.protocol.tokens import read_tokens
from agcon.runtimes.registry import Registry
from agcon.ui.paint.theme_files import read_theme
from tests.runtimes.acp.scripting import Fake, say
from tests.support.rig import Rig


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        *(("usd", typed, 5) for typed in (5, 5.0, "5", "$5", " $ 5.00 ", "5.")),
        *(("usd", typed, 1_500) for typed in ("$1,500", "1,500.00", "1_500")),
        *(("usd", typed, Decimal("0.1")) for typed in (0.1, "$.10")),
        *(("tokens", typed, 500_000) for typed in (5e5, "500000", "500,000", " 500_000")),
    ],
)
def test_a_figure_is_read_as_it_was_meant(key, typed, meant):
    assert checked(Caps, {key: typed}).limits() == {key: meant}


@pytest.mark.parametrize(
    ("key", "typed", "advice"),
    [
        *(("usd", typed, "comma can be read two ways") for typed in ("1,500", "2,50", "$0,500")),
        *(("usd", typed, "an amount such as") for typed in ("", "$", "5€")),
        ("usd", "nan", "finite"),
        *(("tokens", typed, "a whole number") for typed in ("500.000", "50,00", "5k")),
    ],
)
def test_a_figure_that_could_mean_something_else_is_refused(key, typed, advice):
    with pytest.raises(SettingsError, match=f"^{key}: .*{advice}"):
        checked(Caps, {key: typed})


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (
            lambda path: SettingsFile(path, Registry()).read({}).prices,
            '[prices."é"]\ninput = 1\noutput = 2\n',
        ),
        (lambda path: read_theme(path).colours, '# é\nbase = "light"\n'),
        (read_tokens, "# é\nops operate s3cret-s3cret\n"),
    ],
    ids=["settings", "theme", "tokens"],
)
def test_a_file_is_the_same_from_windows_or_else_its_encoding_is_named(tmp_path, read, text):
    def saved(text, encoding):
        (path := tmp_path / "mon café.toml").write_bytes(text.encode(encoding))
        return read(path)

    assert saved(text.replace("\n", "\r\n"), "utf-8-sig") == saved(text, "utf-8")
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        with pytest.raises(SettingsError, match=r"mon café\.toml.*not UTF-8"):
            saved(text, encoding)


def test_a_name_with_an_accent_is_told_to_take_quotes():
    with pytest.raises(SettingsError, match="with é needs quotes"):
        parse_toml("[prices.café]")


def test_a_file_that_cannot_be_imported_is_told_why(agcon):
    state = json.dumps({"$schemaVersion": "1.26"})
    (agcon.workspace / "wide.json").write_text(state, encoding="utf-16")

    assert "wide.json is not UTF-8" in agcon.error("import", "wide.json", status=2)
    assert "Cannot read ~nobody-here/a" in agcon.error("import", "~nobody-here/a", status=2)


def test_spaces_accents_and_a_tilde_work_in_every_path(tmp_path, model, monkeypatch):
    (user := tmp_path.resolve() / "Zoë's files [2]").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("AGCON_HOME", "~/home")
    agcon, fake = Rig(user, model), Fake(user / "the agent")
    fake.turns([say("Done.")])
    agcon.configure(a=fake.agent(env={"VARIABLE": "~/mes clés"}))
    try:
        summary = agcon("run", "--workspace", "~/work", "go")
    finally:
        agcon.close()

    assert (summary["answer"], summary["workspace"]["path"]) == ("Done.", str(user / "work"))
    assert fake.received("initialize")[0]["variable"] == str(user / "mes clés")
