"""Passing a conversation between the subject and a built-in agent."""

from agcon.sdk import AgentId, Decision, commands
from agcon_conformance.chat import Reply
from agcon_conformance.trial import AGENT, PEER, Trial


def handoff_in(trial: Trial) -> None:
    trial.stage.peer_model.script(Reply("The disk is full."))
    trial.say("Cleared it.")
    trial.start("Why is checkout down?", PEER)
    trial.expect_answer("The disk is full.")

    _hand_off(trial, AGENT, "Keep the audit logs")

    assert trial.expect_answer("Cleared it.").agent == AGENT
    for words in ("Why is checkout down?", "The disk is full.", "Keep the audit logs"):
        assert trial.heard(words), words


def handoff_out(trial: Trial) -> None:
    """Out, and back again: the subject learns what happened while it was away."""
    peer = trial.stage.peer_model
    trial.say(trial.effect("one"))
    trial.say("The disk is full.")
    peer.script(Reply("Cleared the disk."))
    trial.say("Confirmed.")
    trial.start("Why is checkout down?")
    trial.expect_answer("The disk is full.")

    _hand_off(trial, PEER, "Keep the audit logs")

    assert trial.expect_answer("Cleared the disk.").agent == PEER
    output = [] if trial.can.hides_calls else ["did-one"]
    for words in ("Why is checkout down?", "The disk is full.", *output):
        assert trial.heard(words, peer), words
    _hand_off(trial, AGENT, "Check it")
    trial.expect_answer("Confirmed.")
    assert trial.heard("Cleared the disk.")
    assert trial.effects == ["one"]


def proposed_handoff(trial: Trial) -> None:
    if not trial.can.proposes_handoffs:
        trial.expect_refusal("handoff_approval", handoffs=[PEER], handoff_approval="ask")
        return
    peer = trial.stage.peer_model
    trial.configure(handoffs=[PEER], handoff_approval="ask")
    trial.say(trial.subject.handoff(PEER, "It needs a database expert"))
    peer.script(Reply("Rebuilt the index."))

    trial.start("Why is checkout down?")

    item = trial.expect_item("handoff")
    assert (item.target, peer.requests) == (PEER, [])
    trial.answer(item, Decision(action="accept"))
    assert trial.expect_answer("Rebuilt the index.").agent == PEER
    assert trial.heard("It needs a database expert", peer)


def _hand_off(trial: Trial, agent: AgentId, note: str) -> None:
    trial.stage.call(commands.Handoff(conversation=trial.id, agent=agent, note=note))
