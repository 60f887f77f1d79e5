"""The handoff graph: its members as agents, and handoffs to exactly the one that was meant."""

import pytest

from agcon.protocol.commands import ListAgents
from agcon_conformance import Response
from tests.support.console import console
from tests.support.model_server import Reply, call
from tests.support.responses_server import outputs

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

GRAPH = """
from agents.extensions.handoff_filters import remove_all_tools

billing = Agent("Billing", instructions="bills", model="m", tools=[deploy])
refunds = Agent("Refund desk", instructions="refunds", model="big")
billing.handoffs = [refunds]
edge = handoff(billing, on_handoff=lambda _: effect("moved"), input_filter=remove_all_tools)
agent = Agent("Shop", instructions="front", model="m", tools=[note, deploy], handoffs=[edge])
"""


def twins(handoffs, eu="EU", us="US"):
    return f"""
        eu = Agent("worker", instructions="{eu}", model="m", tools=[deploy])
        us = Agent("worker", instructions="{us}", model="m", tools=[deploy])
        agent = Agent("Shop", instructions="front", model="m", tools=[deploy], handoffs={handoffs})
        """


def speakers(model):
    return [request["instructions"] for request in model.requests]


def test_members_are_agents_and_targets(agcon, project, model):
    project.use(GRAPH, others={"other": {}}, handoffs=["other"])
    model.script(Response("Hello."))
    done = agcon("run", "Hi")

    agents = {one["id"]: one for one in agcon("agents")}
    options = agcon("handoff", done["id"], "--preview")

    assert agents["shop"]["handoffs"] == ["shop/billing", "other"]
    assert agents["shop/billing"]["handoffs"] == ["shop/refund_desk", "other"]
    assert agents["shop/refund_desk"]["model"] == "openai-compatible:big"
    assert [(o["agent"]["id"], o["declared"], o["left_behind"]) for o in options] == [
        ("shop/billing", True, []),
        ("other", True, []),
        ("shop/refund_desk", False, []),
    ]
    assert "Did you mean 'shop/billing'" in agcon.error(
        "handoff", done["id"], "shop/biling", status=2
    )


def test_a_handoff_is_the_sdks_own_once_it_is_accepted(agcon, project, model):
    project.use(GRAPH)
    transfer = call("transfer_to_billing")
    model.script(Response(call("note", word="a"), transfer), Response("Paid."), Response("Still."))

    asked = agcon("run", "Pay", status=3)
    assert (asked["inbox"][0]["target"], project.effects) == ("shop/billing", ["a"])
    done = agcon.answer(asked, "accept")

    assert (done["agent"], done["answer"], project.effects) == (
        "shop/billing",
        "Paid.",
        ["a", "moved"],
    )
    assert model.requests[1]["input"] == [{"role": "user", "content": "Pay"}], "Its filter applies."
    assert "shop → shop/billing" in [span["name"] for span in agcon("trace", done["id"])]
    agcon("send", done["id"], "And?")
    assert speakers(model) == ["front", "bills", "bills"]


def test_a_denied_handoff_stays_and_a_redirected_one_goes_elsewhere(agcon, project, model):
    project.use(GRAPH)
    model.script(*(Response(call("transfer_to_billing")) for _ in "12"), Response("Refunded."))

    again = agcon.answer(agcon("run", "Pay", status=3), "deny", "--text", "Closed", status=3)
    done = agcon.answer(again, "redirect", "--agent", "shop/refund_desk")

    assert outputs(model.requests[1]) == ["The operator denied this. Closed"]
    assert (done["agent"], speakers(model)) == ("shop/refund_desk", ["front", "front", "refunds"])
    assert project.effects == []


def test_a_forced_handoff_takes_the_edge_and_costs_no_model_call(agcon, project, model):
    project.use(GRAPH)
    model.script(Response(call("deploy", word="never")), Response("Paid."))
    asked = agcon("run", "Pay", status=3)

    done = agcon("handoff", asked["id"], "shop/billing", "--note", "Be quick")

    assert (done["answer"], done["usage"]["model_calls"]) == ("Paid.", 2)
    assert (project.effects, speakers(model)) == (["moved"], ["front", "bills"])
    first, note = model.requests[1]["input"]
    assert (first["content"], note["content"].splitlines()[-1]) == ("Pay", "Be quick")


def test_a_child_on_another_runtime_answers_a_delegate_call(agcon, project, model):
    project.use(GRAPH, others={"other": {}}, handoffs=["other"])
    calls = call("delegate", target="other", task="Count"), call("note", word="a")
    model.script(Response(*calls), Reply("Seven."), Response("It is seven."))

    done = agcon("run", "How many?")

    assert (done["answer"], project.effects) == ("It is seven.", ["a"])
    assert outputs(model.requests[-1]) == ["Seven.", "did a"]


def paused_before_the_transfer(agcon, project, model):
    """Both twins answer to one tool name, which leads to the last of them: `us`."""
    project.use(twins("[eu, us]"), handoff_approval="auto")
    model.script(Response(call("deploy", word="a"), call("transfer_to_worker")), Response("Over."))
    return agcon("run", "Go", status=3)


def test_reordered_twins_are_put_to_the_operator_with_the_one_that_was_meant(agcon, project, model):
    asked = paused_before_the_transfer(agcon, project, model)

    project.write(twins("[us, eu]"))
    doubted = agcon.answer(asked, "allow", status=3)

    (item,) = doubted["inbox"]
    assert (item["kind"], item["target"]) == ("handoff", "shop/us")
    assert "transfer_to_worker now leads to shop/eu" in item["title"]
    assert agcon.answer(doubted, "accept")["agent"] == "shop/us"
    assert (speakers(model), project.effects) == (["front", "US"], ["a"])
    assert "share the tool transfer_to_worker" in agcon.events(asked["id"], "noted")[0]["text"]


def test_a_removed_twin_is_never_replaced_by_its_namesake(agcon, project, model):
    asked = paused_before_the_transfer(agcon, project, model)

    project.write(twins("[eu]"))
    doubted = agcon.answer(asked, "allow", status=3)

    (item,) = doubted["inbox"]
    assert item["title"] == "shop/us is no longer among the agents in the code"
    assert (item["actions"], speakers(model)) == (["redirect", "deny"], ["front"])
    agcon.answer(doubted, "redirect", "--agent", "shop/worker")
    assert speakers(model) == ["front", "EU"]


def test_work_inside_a_twin_follows_a_reordering_and_stops_at_a_swap(agcon, project, model):
    project.use(twins("[eu, us]"), handoff_approval="auto")
    steps = call("transfer_to_worker"), call("deploy", word="a"), call("deploy", word="b")
    model.script(*map(Response, steps), Response("Over."))
    first = agcon("run", "Go", status=3)

    project.write(twins("[us, eu]"))
    second = agcon.answer(first, "allow", status=3)
    assert speakers(model) == ["front", "US", "US"]
    project.write(twins("[us, eu]", eu="US", us="EU"))
    doubted = agcon.answer(second, "allow", status=3)

    (item,) = doubted["inbox"]
    assert item["title"] == "The code of shop/us has changed since this work paused"
    assert (item["actions"], project.effects) == (["accept", "redirect", "stop"], ["a"])
    assert agcon.answer(doubted, "accept")["answer"] == "Over."
    assert project.effects == ["a", "b"]


def test_work_inside_a_twin_that_is_removed_waits_for_a_choice(agcon, project, model):
    project.use(twins("[eu, us]"), handoff_approval="auto")
    model.script(Response(call("transfer_to_worker")), Response(call("deploy", word="a")))
    model.script(Response("Over."))
    asked = agcon("run", "Go", status=3)

    project.write(twins("[eu]"))
    doubted = agcon.answer(asked, "allow", status=3)

    assert (doubted["inbox"][0]["actions"], project.effects) == (["redirect", "stop"], [])
    assert agcon.answer(doubted, "redirect", "--agent", "shop")["answer"] == "Over."
    assert speakers(model) == ["front", "US", "front"]


async def test_the_console_shows_a_graph_that_is_slow_to_load(agcon, project):
    slow = f"time.sleep({ListAgents().patience_s + 1})"
    project.use(f'{slow}\nagent = Agent("Shop", handoffs=[Agent("Billing")])')

    async with console(agcon, agent="shop") as operator:
        await operator.sees("Hands off to: shop/billing")
