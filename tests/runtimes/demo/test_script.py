"""Each way in which the operator can leave the tour's path."""

import random
import signal
import sys

import pytest

from agcon.runtimes.demo.notebook import Step
from tests.runtimes.demo.desk import DENIED, STOPPED, Desk, failed_orders, outbox, verdict

CONFIG = "config/checkout.toml"
GUILTY = "The cause is checkout v41"


def test_the_decoy_is_suspected_first_and_then_cleared(desk):
    summary = desk.play()

    assert desk.said.index("suspect is **payments v88**") < desk.said.index(GUILTY)
    assert "payments v88 only looked guilty" in summary
    assert "Open:" not in summary
    assert desk.steps == [step for step in Step if step is not Step.SEARCH]


def test_the_interpreter_may_have_spaces_in_its_path(desk, tmp_path):
    desk.python = tmp_path / "my python"
    desk.python.symlink_to(sys.executable)

    assert "Open:" not in desk.play()
    assert "from the request log" in desk.read("report.md")


def test_a_denied_count_leaves_a_verdict_that_admits_its_source(desk):
    desk.play(until=Step.CORRELATE).result = DENIED

    assert GUILTY in desk.play()
    assert "You denied the count" in desk.said
    assert "from the five-minute metrics" in desk.read("report.md")
    assert desk.steps.count(Step.CORRELATE) == 1


def test_a_count_edited_into_the_wrong_zone_does_not_convict_the_decoy(desk):
    desk.run(desk.play(until=Step.CORRELATE), command='"$PYTHON" tools/correlate.py')

    assert GUILTY in desk.play()
    assert "ran with offset `+00:00`, not the pipeline's -05:00" in desk.said


@pytest.mark.parametrize(
    ("command", "reaction"),
    [('echo "it\'s=odd"', "cannot make sense"), ("echo oops; false", "count failed: `oops`")],
)
def test_a_count_edited_into_something_else_is_not_taken_for_one(desk, command, reaction):
    desk.run(desk.play(until=Step.CORRELATE), command=command)

    assert GUILTY in desk.play()
    assert reaction in desk.said


def test_a_denied_edit_stays_undone_after_the_handoff_until_a_retry(desk):
    desk.play(until=Step.FIX).result = DENIED

    assert "**Open:** `pool_size` is still 4" in desk.play()
    assert "`pool_size` is still 4" in desk.read("report.md")
    assert "pool_size = 4\n" in desk.read(CONFIG)

    desk.say("Retry.")

    assert "Open:" not in desk.play()
    assert "pool_size = 40\n" in desk.read(CONFIG)
    assert (desk.steps.count(Step.REQUEUE), desk.steps.count(Step.HANDOFF)) == (1, 1)


def test_the_report_has_the_operators_value_when_the_edit_was_edited(desk):
    desk.run(desk.play(until=Step.FIX), new_text="pool_size = 64\n")
    desk.play()

    assert "is back at 40" not in desk.said
    assert "`pool_size` is now `64`" in desk.read("report.md")


def test_a_config_changed_while_the_edit_waits_is_reported_as_it_is(desk):
    edit = desk.play(until=Step.FIX)
    desk.change(CONFIG, "pool_size = 4", "pool_size = 25")
    desk.run(edit)

    assert "`pool_size` is now `25`" in desk.play()
    assert "The config edit failed" in desk.said


def test_a_config_that_is_already_fixed_is_left_alone(desk):
    desk.change(CONFIG, "pool_size = 4", "pool_size = 50")

    desk.play()

    assert Step.FIX not in desk.steps
    assert "has been changed to `50` since" in desk.said


def test_the_verdict_follows_the_zone_in_the_file(desk):
    desk.change("deploys/pipeline.toml", "-05:00", "+00:00")

    assert "The cause is payments v88" in desk.play()
    assert Step.FIX not in desk.steps


def test_no_deploy_is_blamed_when_none_fits(desk):
    desk.change("deploys/history.csv", "09:04", "03:04")

    assert "No deploy explains the spike" in desk.play()
    assert Step.FIX not in desk.steps


def test_metrics_with_no_spike_end_the_turn_with_nothing_changed(desk):
    lines = desk.read("metrics/checkout.csv").splitlines(keepends=True)
    (desk.workspace / "metrics/checkout.csv").write_text("".join(lines[:101]))

    assert "no spike in the 100 rows" in desk.play()
    assert desk.steps == [Step.METRICS, Step.DEPLOYS]


@pytest.mark.parametrize(
    "path", ["metrics/checkout.csv", "deploys/history.csv", "deploys/pipeline.toml"]
)
@pytest.mark.parametrize("damage", [None, "a,b\n1\n", "too long\n" * 9_000], ids=type)
def test_a_missing_or_ruined_source_is_named_and_can_be_put_right(desk, path, damage):
    original = desk.read(path)
    (desk.workspace / path).unlink()
    if damage:
        (desk.workspace / path).write_text(damage)

    assert f"`{path}`" in desk.play()
    assert Step.CORRELATE not in desk.steps

    (desk.workspace / path).write_text(original)
    desk.say("retry")
    assert "-05:00" in desk.play(until=Step.CORRELATE).arguments["command"]


def test_without_the_log_nothing_is_requeued_and_the_report_says_so(desk):
    (desk.workspace / "logs/checkout.log").unlink()

    assert GUILTY in desk.play()
    assert Step.REQUEUE not in desk.steps
    assert "no count of the outbox" in desk.read("report.md")


def test_after_a_denied_handoff_triage_finishes_the_work(desk):
    desk.play(until=Step.HANDOFF).result = DENIED

    assert "Open:" not in desk.play()
    assert "You denied the handoff. I'll do the rest myself." in desk.said
    assert (desk.agent, desk.steps.count(Step.HANDOFF)) == ("demo", 1)


def test_forced_handoffs_carry_on_from_where_the_work_stands(desk):
    desk.play(until=Step.CORRELATE).result = STOPPED
    desk.hand_off("demo-recovery")
    desk.play(until=Step.FIX).result = STOPPED
    desk.hand_off("demo")

    assert "Open:" not in desk.play()
    assert (desk.steps.count(Step.METRICS), desk.steps.count(Step.HANDOFF)) == (1, 0)

    desk.hand_off("demo-recovery")
    assert "## Summary" in desk.reply().text


def test_the_requeue_kills_its_parent_half_way_and_only_once(desk):
    requeue, failed = desk.play(until=Step.REQUEUE), failed_orders(desk.workspace)

    assert desk.crash(requeue).returncode == -signal.SIGKILL
    assert outbox(desk.workspace) == failed[: len(failed) // 2]

    assert "survived" in desk.crash(requeue).stdout
    assert outbox(desk.workspace) == failed


@pytest.mark.parametrize(
    ("result", "reaction"),
    [
        (verdict("ok", "all 494 went out"), "The outbox disagrees"),
        (verdict("error", "no good"), "You marked the requeue as failed"),
        (verdict("unknown", "The turn was stopped."), "will not run it again unasked"),
    ],
)
def test_a_requeue_that_is_not_rerun_is_checked_against_the_outbox(desk, result, reaction):
    desk.crash(requeue := desk.play(until=Step.REQUEUE))
    requeue.result = result
    failed, sent = failed_orders(desk.workspace), outbox(desk.workspace)

    assert f"{len(failed) - len(sent)} still wait" in desk.play()
    assert reaction in desk.said
    assert outbox(desk.workspace) == sent

    desk.say("retry")

    assert "Open:" not in desk.play()
    assert outbox(desk.workspace) == failed


@pytest.mark.parametrize("step", [Step.COUNT, Step.REQUEUE, Step.RECOUNT, Step.REPORT])
def test_a_denial_in_recovery_leaves_an_open_point(desk, step):
    desk.play(until=step).result = DENIED

    assert "**Open:**" in desk.play()
    assert desk.steps.count(step) == 1


def test_a_stopped_call_is_proposed_again_without_its_finished_neighbour(desk):
    desk.play(until=Step.DEPLOYS).result = STOPPED

    assert [call.step for call in desk.reply().calls] == [Step.DEPLOYS]


def test_a_message_on_the_way_is_acknowledged_once_and_changes_nothing(desk):
    desk.run(desk.play(until=Step.CORRELATE))
    desk.say("don't retry,\n**check `DNS`**")

    assert "Open:" not in desk.play()
    assert desk.said.count("I got `don't retry, **check 'DNS'**`") == 1
    assert desk.steps.count(Step.METRICS) == 1


def test_another_opening_prompt_is_told_what_the_demo_does(desk):
    assert "I work on one incident" in Desk(desk.workspace, "write a poem").reply().text


def test_a_message_after_the_end_is_searched_for(desk):
    desk.play()
    order = failed_orders(desk.workspace)[0]

    desk.say(order)
    assert "It is on 2 lines" in (found := desk.play())
    assert f"outbox/requeued.txt:1: {order}" in found
    desk.say("STATUS=503")
    assert "more than 100 lines" in desk.play()
    desk.say("what now? (")
    assert "No file holds that" in desk.play()


def test_a_rewind_goes_on_from_the_files_as_they_are_now(desk):
    count = desk.play(until=Step.CORRELATE)
    desk.play()

    desk.repair(kind="rewind", entry=count.id)

    assert "Open:" not in desk.play()
    assert (desk.steps.count(Step.FIX), desk.steps.count(Step.REQUEUE)) == (1, 1)


def test_trimmed_metrics_are_read_again(desk):
    desk.run(desk.play(until=Step.FIX))
    desk.repair(kind="trim")

    assert GUILTY in desk.play()
    assert (desk.steps.count(Step.METRICS), desk.steps.count(Step.FIX)) == (2, 1)


def meddle(desk, chance):
    for entry in desk.open_calls():
        if chance.random() < 0.6:
            desk.run(entry)
        else:
            odd = [verdict("ok", "sent=x"), verdict("ok", ""), verdict("error", "no")]
            entry.result = chance.choice(
                [DENIED, STOPPED, *odd] if entry.call.name != "read_file" else [STOPPED]
            )
    match chance.randrange(14):
        case 0:
            desk.say(chance.choice(["retry", "hello"]))
        case 1:
            desk.hand_off("demo" if desk.agent != "demo" else "demo-recovery")
        case 2:
            desk.repair(kind="trim", limit=chance.choice([10, 200]))
        case 3:
            desk.repair(kind="drop", entry=chance.choice(desk.entries).id)
        case 4:
            desk.repair(kind="edit", entry=chance.choice(desk.entries).id, text="a=b")


@pytest.mark.parametrize("seed", range(8))
def test_after_any_meddling_the_turn_ends_and_a_retry_finishes_the_work(desk, seed):
    chance = random.Random(seed)
    for _ in range(20):
        desk.reply()
        meddle(desk, chance)
    desk.play()

    desk.say("retry")

    assert "Open:" not in desk.play()
    assert outbox(desk.workspace) == failed_orders(desk.workspace)
