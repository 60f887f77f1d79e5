import pytest

from agcon.config.settings import SettingsFile
from agcon.model.errors import SettingsError
from agcon.runtimes.registry import Registry

BUILTIN = '[agents.a]\nruntime = "builtin"\nmodel = "ollama:m"\n'
CODEX = '[agents.a]\nruntime = "codex"\n'


@pytest.fixture
def read(tmp_path):
    def agent(text):
        (tmp_path / "config.toml").write_text(text)
        return SettingsFile(tmp_path / "config.toml", Registry()).read({}).agents["a"]

    return agent


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[secrets]\nT = "hunter-22"', "secrets.T: expected a table"),
        ('[secrets.T]\nvalue = "hunter-22"', "secrets.T.value: unknown key"),
        ('[secrets.T]\nenv = "hunter-22"', "never the secret itself"),
        ('[secrets.T]\ncommand = "echo hunter-22"', "secrets.T.command: expected a list"),
        ('[secrets.T]\nenv = "A"\nfile = "/b"', "exactly one of"),
        ('[secrets.T]\nfile = "b"', "full path"),
        ('[secrets.T]\ncommand = ["./get"]', "full path"),
        ('[secrets.T]\nenv = "A"\ntimeout_s = 5', "only for a command"),
        ('[secrets.my-token]\nenv = "A"', "secrets.my-token: expected a name"),
        (f'{BUILTIN}shell_secrets = "hunter-22"', "shell_secrets: expected a list"),
        (f'{BUILTIN}shell_secrets = ["TOKN"]\n[secrets.TOKEN]\nenv = "A"', "mean 'TOKEN'"),
        (f'{BUILTIN}rules.dney = ["shell"]', "Did you mean 'deny'"),
        (f'{BUILTIN}rules.deny = [{{tool = "shell", patern = "x"}}]', "Did you mean 'pattern'"),
        (f'{BUILTIN}rules.deny = ["shell(rm *)"]', "expected a name, or a table"),
        (f'{BUILTIN}rules.deny = ["delegate"]', "See handoffs"),
        (f'{BUILTIN}rules.ask = [{{tool = "t", argument = "x"}}]', "needs a pattern"),
        (f'{BUILTIN}rules.allow = [{{tool = "shell", pattern = "a | b"}}]', "could never match"),
        (f'{CODEX}approval = "auto"\nrules.deny = ["shell"]', "runs shell without asking"),
        (f'{CODEX}sandbox = "read-only"\nrules.ask = ["apply*"]', "apply_patch without asking"),
        (f'{BUILTIN}sandbox = "readonly"', "Did you mean 'read-only'"),
        (f"{BUILTIN}network = false", "network = false needs sandbox"),
        (f'{BUILTIN}sandbox = "workspace"\nnetwork = "no"', "agents.a.network"),
        (f'{BUILTIN}sandbox = "read-only"\nwritable_roots = ["/a"]', "writable_roots needs"),
        (f'{BUILTIN}sandbox = "read-only"\nreadable_roots = ["/"]', "every socket"),
        (f'{BUILTIN}sandbox = "read-only"\nreadable_roots = ["a"]', "full path"),
        ('[agents.a]\nruntime = "acp"\ncommand = ["x"]\nsandbox = "workspace"', "unknown key"),
        ('[agents.a]\nruntime = "demo"\nsandbox = "workspace"', "unknown key"),
    ],
)
def test_a_setting_that_could_not_hold_is_refused_and_no_secret_is_echoed(read, text, words):
    with pytest.raises(SettingsError) as error:
        read(text)

    assert words in str(error.value)
    assert "hunter" not in str(error.value)


@pytest.mark.parametrize("runtime", [BUILTIN, CODEX])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('sandbox = "workspace"', "sandbox: workspace, no network"),
        ('sandbox = "workspace-write"\nnetwork = true', "sandbox: workspace, with network"),
        ('sandbox = "read-only"', "sandbox: read-only, no network"),
    ],
)
def test_builtin_and_codex_take_the_same_words_and_tell_what_is_in_force(
    read, runtime, keys, words
):
    agent = read(runtime + keys)

    assert Registry().get(agent.runtime).confinement(agent) == words
