"""Gateway tools, against a fake of Agenta's two routes."""

import json

import pytest

from agcon.runtimes.tools.faults import UnansweredError
from tests.tools.fake_gateway import HANG_UP, reference
from tests.tools.shed import command

LIST, CREATE = (f"tools.composio.github.{action}.work" for action in ("LIST", "CREATE"))


@pytest.fixture(autouse=True)
def two_tools(shed, gateway):
    shed.configure([reference("LIST"), reference("CREATE", name="file")], gateway=gateway.table)


async def test_specs_are_joined_by_call_ref_whatever_their_order_and_names(shed, gateway):
    gateway.alter = lambda specs: [spec | {"name": "file"} for spec in reversed(specs)]

    async with shed.resolved() as box:
        result = await shed.use("file", box, title="é")

    found = {
        spec.name: (spec.call_ref, spec.description, spec.read_only) for spec in box.specs.values()
    }
    assert found == {
        "github__LIST": (LIST, "Does LIST", True),
        "file": (CREATE, "Does CREATE", False),
    }
    asked = {"tools": [reference("LIST"), reference("CREATE", name="file")]}
    assert gateway.requests[0] == ("/api/tools/resolve?project_id=p1", asked)
    (call,) = gateway.calls
    assert (call["name"], json.loads(call["arguments"])) == (CREATE, {"title": "é"})
    assert json.loads(result.output) == {"ran": CREATE}


@pytest.mark.parametrize(
    ("alter", "complaint"),
    [
        (lambda specs: specs[:1], f"it left out {CREATE}."),
        (lambda specs: [*specs, {"call_ref": "tools.x"}], "it added tools.x."),
        (lambda specs: [*specs, specs[0]], f"it repeated {LIST}."),
        (lambda specs: [specs[0]] * 2, f"it left out {CREATE}, and repeated {LIST}."),
        (lambda specs: [{"name": "x"}], "its reply is not a list of tools, at custom.0.call_ref."),
        (lambda specs: None, "its reply is not a list of tools, at custom."),
    ],
)
async def test_a_reply_that_is_not_exactly_what_was_asked_for_is_refused(
    shed, gateway, alter, complaint
):
    gateway.alter = alter

    assert await shed.refusal() == f"Agent a cannot have all its tools. The gateway: {complaint}"


async def test_a_refusal_gives_the_gateways_words_and_never_the_key(shed, gateway):
    gateway.replies["resolve"] = 404, {"detail": "Connection not found: work"}
    assert "or connection): Connection not found: work." in await shed.refusal()

    shed.secrets["TOKEN"] = shed.secrets["OTHER"]
    assert "(the key is refused): Unknown: ApiKey [secret:OTHER]" in await shed.refusal()


async def test_tools_that_would_share_a_name_are_refused(shed, gateway):
    shed.configure([reference("A"), reference("A", connection="home")], gateway=gateway.table)
    assert "clash: both would be called github__A" in await shed.refusal()

    tools = {"t": command("true")}
    shed.configure(["t", reference("A", name="t")], gateway=gateway.table, tools=tools)
    assert "command.t and tools.composio.github.A.work clash" in await shed.refusal()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (
            (200, {"call": {"status": {"code": "STATUS_CODE_ERROR", "message": "No repo"}}}),
            "No repo",
        ),
        ((424, {"detail": "Quota"}), "HTTP 424 (the provider refused): Quota"),
        ((503, {"detail": "No key"}), "the provider is not configured"),
    ],
)
async def test_a_failed_call_is_an_error_even_with_http_200(shed, gateway, reply, words):
    gateway.replies["call"] = reply

    result = await shed.use("file")

    assert result.outcome == "error"
    assert words in result.output


@pytest.mark.parametrize("reply", [HANG_UP, (502, {}), (200, {"call": {}})], ids=range(3))
async def test_a_call_with_no_clear_answer_has_no_result_and_is_not_sent_again(
    shed, gateway, reply
):
    gateway.replies["call"] = reply

    with pytest.raises(UnansweredError):
        await shed.use("file")

    assert (shed.recorded, len(gateway.calls)) == (["tool_started"], 1)
    assert (await shed.use("github__LIST")).outcome == "error"


async def test_a_gateway_that_is_down_has_done_nothing(shed, gateway):
    async with shed.resolved() as box:
        gateway.close()
        result = await shed.use("file", box)

    assert "cannot be reached" in result.output
    assert "cannot be reached" in await shed.refusal()
