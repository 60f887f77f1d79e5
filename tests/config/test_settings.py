from decimal import Decimal
from pathlib import Path

import pytest

from agcon.config.settings import SettingsFile
from agcon.model.errors import SettingsError
from agcon.runtimes.registry import Registry

SAMPLE = Path(__file__).with_name("sample.toml").read_text(encoding="utf-8")
AT_THE_VALUE = "not valid TOML: Invalid value"


@pytest.fixture
def read(tmp_path):
    file = SettingsFile(tmp_path / "config.toml", Registry())

    def read(content):
        file.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return file.read({})

    return read


def changed(old, new):
    assert old in SAMPLE
    return SAMPLE.replace(old, new, 1)


def test_the_sample_is_read_and_the_rest_has_its_defaults(read):
    settings = read(SAMPLE)

    triage, coder = settings.agent(None), settings.agent("coder")
    assert (triage.name, triage.handoffs, coder.name) == ("Triage café", ("coder",), "coder")
    assert triage.budget.limits() == {"usd": 2, "tokens": 500_000, "model_calls": 50}
    assert (triage.stall_after_s, coder.stall_after_s) == (300, 900)
    assert (triage.handoff_approval, coder.handoff_approval) == ("ask", "auto")
    assert settings.prices["my-model"].cached_input == Decimal("0.5")
    assert (settings.host.idle_exit_s, read("").host.idle_exit_s) == (600, 120)


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n"),
        "\ufeff" + SAMPLE,
        changed("usd = 2.0", 'usd = "$2"'),
        changed("usd = 2.0", "usd = 2"),
        changed("500_000", "5e5"),
        changed("= 900", '= "900"'),
    ],
    ids=["crlf", "bom", "dollar sign", "whole dollars", "exponent", "number in quotes"],
)
def test_other_spellings_give_the_same_agents(read, saved):
    assert read(saved).agents == read(SAMPLE).agents


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("default_agent", "default-agent", "default-agent: unknown key. Did you mean 'default_ag"),
        ("[agents.coder]", "[agent.coder]", "agent: unknown key. Did you mean 'agents'?"),
        ("instructions", "instruction", "agents.triage.instruction: unknown key. Did you mean 'in"),
        ("handoffs", "handofs", "agents.triage.handofs: unknown key. Did you mean 'handoffs'?"),
        ("model =", "modle =", "agents.triage.modle: unknown key. Did you mean 'model'?"),
        ("runtime", "runtme", "agents.triage.runtme: unknown key. Did you mean 'runtime'?"),
        ("tokens =", "token =", "agents.triage.budget.token: unknown key. Did you mean 'tokens'?"),
        ("cached_input", "cached", "prices.my-model.cached: unknown key. Did you mean 'cached_in"),
        ("idle_exit_s", "idle_exit", "host.idle_exit: unknown key. Did you mean 'idle_exit_s'?"),
        ('"ask"', '"Ask"', "agents.triage.approval: 'Ask' is not valid. Did you mean 'ask'?"),
        ('"builtin"', '"built-in"', "agents.triage.runtime: Unknown runtime 'built-in'. Did you"),
        ("ollama:", "olama:", "agents.coder.model: unknown provider 'olama'. Did you mean 'ollama"),
        ('"triage"', '"triag"', "default_agent: there is no agent 'triag'. Did you mean 'triage'?"),
        ('["coder"]', '["codr"]', "agents.triage.handoffs: there is no other agent 'codr'. Did"),
        ('["coder"]', '["triage"]', "agents.triage.handoffs: there is no other agent 'triage'."),
        ('["coder"]', '"coder"', "agents.triage.handoffs: expected a list, but it is 'coder'."),
        ("output = 8.0", "", "prices.my-model.output: this key is required."),
        ('runtime = "builtin"', "", "agents.triage.runtime: this key is required."),
        ("usd = 2.0", "usd = -2", "agents.triage.budget.usd: should be greater than or equal to 0"),
        ("usd = 2.0", 'usd = "2,50"', "agents.triage.budget.usd: expected an amount such as"),
        ("= 50 }", "= true }", "agents.triage.budget.model_calls: expected a number."),
        ("= 900", "= true", "agents.coder.stall_after_s: expected a number"),
        ("= 900", "= inf", "agents.coder.stall_after_s: should be a finite number"),
        ("[agents.coder]", '[agents."my coder"]', 'agents."my coder": an id holds letters'),
        ("[agents.coder]", "[agents.triage]", "not valid TOML: Cannot declare"),
        (
            '= "triage"',
            "= “triage”",
            f"{AT_THE_VALUE} (at line 1, column 17). Retype the left double",
        ),
        ("= 900", "=\xa0900", f"{AT_THE_VALUE} (at line 20, column 16). Retype the no-break space"),
        ('"triage"', '"TRIAGE"', "default_agent: there is no agent 'TRIAGE'. Did you mean 'triage"),
    ],
)
def test_a_mistake_is_one_line_with_the_file_the_key_and_the_way_out(
    read, tmp_path, old, new, message
):
    with pytest.raises(SettingsError) as raised:
        read(changed(old, new))

    assert str(raised.value).startswith(f"{tmp_path / 'config.toml'}: {message}")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "quoted"),
    [
        ('[prices."my-model"]', "[prices.gpt-4.1]", '[prices."gpt-4.1"]'),
        ("[agents.coder]", "[agents.qwen3.5]", '[agents."qwen3.5"]'),
    ],
)
def test_a_name_with_a_dot_is_told_to_take_quotes(read, old, new, quoted):
    with pytest.raises(SettingsError) as raised:
        read(changed(old, new))

    assert quoted in str(raised.value)


def test_a_file_that_ends_too_soon_is_given_a_line(read):
    with pytest.raises(SettingsError, match="at the end, line 2: "):
        read("[notify]\non = [\n")


@pytest.mark.parametrize("key", ["api_key_env", "api_key"])
def test_a_key_pasted_into_the_file_is_not_echoed(read, key):
    with pytest.raises(SettingsError, match=key) as raised:
        read(changed('api_key_env = "MY_KEY"', f'{key} = "sk-very-secret"'))

    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 5), ("utf-16", 1)])
def test_another_encoding_is_located(read, encoding, line):
    with pytest.raises(SettingsError, match=f"line {line} is not UTF-8"):
        read(SAMPLE.encode(encoding))


def test_a_lone_agent_is_the_default_and_among_several_one_has_to_be_chosen(read):
    several = changed('default_agent = "triage"', "")

    assert read('[agents.only]\nruntime = "builtin"\nmodel = "ollama:x"').agent(None).id == "only"
    with pytest.raises(SettingsError, match=r"--agent \(triage, coder"):
        read(several).agent(None)


def test_a_fingerprint_follows_the_definition_but_not_its_name_or_order(read):
    def fingerprint(name, places, handoffs):
        table = f'name = "{name}"\nenvironments = {{ {places} }}\nhandoffs = {handoffs}\n'
        agent = '[agents.{}]\nruntime = "builtin"\nmodel = "ollama:x"\n'
        return read("".join(map(agent.format, "cba")) + table).agent("a").fingerprint

    original = fingerprint("One", 'x = "/x", y = "/y"', ["b", "c"])

    assert fingerprint("Two", 'y = "/y", x = "/x"', ["c", "b"]) == original
    assert fingerprint("One", 'x = "/y", y = "/x"', ["b", "c"]) != original
    assert fingerprint("One", 'x = "/x", y = "/y"', ["b"]) != original
