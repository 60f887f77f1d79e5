import pytest
from pydantic import ValidationError

from agcon.model.agents import Agent
from agcon.model.rules import Rules
from agcon.runtimes.agenta import AgentaRuntime, request
from agcon.runtimes.agenta.settings import AgentaSettings

URL = "https://agenta.invalid/services/agent/v0"
REVISION = "019b0000-0000-7000-8000-000000000002"


def agent(settings=None, **keys):
    return Agent(
        id="a", runtime="agenta", name="A", settings={"url": URL, **(settings or {})}, **keys
    )


def body(one):
    settings = AgentaSettings.model_validate(one.settings)
    return request.invocation(settings, one, (), session="s", turn="t", messages=[])


def test_no_address_has_a_default():
    with pytest.raises(ValidationError, match="url"):
        AgentaSettings()
    assert AgentaSettings(url=URL).platform is None


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": f"{URL}/invoke"}, "without /invoke"),
        ({"revision": REVISION, "harness": "claude"}, "has its own harness"),
        ({"revision": "v3"}, "UUID"),
        ({"provider": "openai"}, "without model"),
        ({"template": {"llm": {"model": "m"}}}, "give template.llm.model as model"),
        ({"template": {"runner": {"permissions": "ask"}}}, "runner.permissions has to be a table"),
        ({"template": {"tools": "bash"}}, "has to be a list"),
        ({"api_key_env": "K", "platform_url": "http://far.invalid/api"}, "platform_url: http://"),
    ],
)
def test_settings_that_would_be_dropped_or_leak_the_key_are_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        AgentaSettings.model_validate({"url": URL} | keys)


def test_the_template_and_the_named_keys_are_merged_and_the_settings_stay_as_they_were():
    more = {"llm": {"connection": {"slug": "prod"}}, "tools": [{"type": "code", "name": "sum"}]}
    one = agent({"model": "m", "sandbox": "daytona", "template": more})

    template = body(one)["data"]["parameters"]["agent"]

    assert template["llm"] == {"connection": {"slug": "prod"}, "model": "m"}
    assert [tool["name"] for tool in template["tools"]] == ["sum", "ask_operator"]
    assert list(template) == ["llm", "tools", "sandbox", "runner"]
    assert one.settings["template"]["llm"] == {"connection": {"slug": "prod"}}


@pytest.mark.parametrize(
    ("one", "mode", "warned"),
    [
        (agent(), "allow_reads", False),
        (agent(approval="auto"), "allow", False),
        (agent(approval="auto", rules=Rules(deny=["read"])), "ask", False),
        (agent({"permissions": "allow"}), "allow", True),
    ],
)
def test_the_runner_is_told_to_ask_whenever_agcon_may_say_no(one, mode, warned):
    template = body(one)["data"]["parameters"]["agent"]

    assert template["runner"]["permissions"]["default"] == mode
    assert any("unasked" in words for words in AgentaRuntime().cautions(one)) == warned
