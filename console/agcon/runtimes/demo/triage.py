"""The first half of the script: find the spike, reconcile the clocks, and undo the bad change."""

from agcon.model.demo import DEMO_RECOVERY
from agcon.runtimes.demo import evidence
from agcon.runtimes.demo.evidence import Offset, Spike
from agcon.runtimes.demo.findings import (
    Findings,
    block,
    code,
    findings_of,
    mishap,
    paragraphs,
    spike_in_words,
    suspect_of,
)
from agcon.runtimes.demo.incident import CONFIG, DEPLOYS, METRICS, PIPELINE
from agcon.runtimes.demo.notebook import RETRY, Notebook, Reply, Step


def investigate(notes: Notebook) -> Reply | Findings:
    """The next reply, until there is a verdict to give."""
    if reply := _survey(notes):
        return reply
    buckets = evidence.buckets_in(notes.output(Step.METRICS))
    if not buckets:
        return _stuck(notes, Step.METRICS, METRICS, "Without metrics I cannot find the spike.")
    if (spike := evidence.spike_in(buckets)) is None:
        return Reply(
            f"I see no spike in the {len(buckets)} rows of `{METRICS}`, so I have changed nothing. "
            f"Send `{RETRY}` and I look again."
        )
    if not evidence.deploys_in(notes.output(Step.DEPLOYS)):
        return _stuck(notes, Step.DEPLOYS, DEPLOYS, "Without deploys I have no suspects.")
    if reply := _doubt_the_clock(notes, spike):
        return reply
    if (offset := evidence.offset_in(notes.output(Step.ZONE))) is None:
        return _stuck(notes, Step.ZONE, PIPELINE, "Without its `utc_offset`, blame is a guess.")
    return _correlate(notes, offset) or findings_of(notes, spike, offset)


def repair(notes: Notebook, found: Findings) -> Reply | None:
    return _give_verdict(notes, found) or _fix(notes, found) or _hand_off(notes, found)


def fix_in_words(notes: Notebook, found: Findings) -> str:
    """What became of the config edit, or why there was none."""
    if (regression := found.regression) is None:
        return "The evidence points at no setting of ours, so I left the config alone."
    key, result = regression.key, notes.result(Step.FIX)
    if result is None:
        if value := evidence.setting_in(notes.output(Step.CONFIG), key):
            return f"`{key}` has been changed to {code(value)} since, so I left it alone."
        if notes.output(Step.CONFIG):
            return f"`{CONFIG}` does not set `{key}`, so I left it alone."
        return mishap(f"reading `{CONFIG}`", notes.result(Step.CONFIG))
    if result.outcome != "ok":
        return mishap("the config edit", result)
    if result.by_operator:
        return "You say that the config edit went through."
    if notes.calls[Step.FIX].edited_arguments is None:
        return f"`{key}` is back at {regression.good}."
    return f"Your version of the config edit was applied: {code(result.output)}"


def _survey(notes: Notebook) -> Reply | None:
    return notes.propose(
        "I'll start with the shape of the spike, and with what shipped today.",
        Step.METRICS.call("read_file", path=METRICS),
        Step.DEPLOYS.call("read_file", path=DEPLOYS),
        reasoning="A sudden spike usually follows a change. First when, then what changed.",
    )


def _stuck(notes: Notebook, step: Step, path: str, consequence: str) -> Reply:
    why = mishap(f"reading `{path}`", notes.result(step))
    return Reply(paragraphs(why, f"{consequence} Put the file right and send `{RETRY}`."))


def _doubt_the_clock(notes: Notebook, spike: Spike) -> Reply | None:
    if suspect := suspect_of(evidence.deploys_in(notes.output(Step.DEPLOYS)), spike):
        lead = (
            f"The obvious suspect is **{suspect}** ({code(suspect.change)}), logged at "
            f"{suspect.logged:%H:%M}. But the deploy log names no time zone, so I'll check "
            "its clock before I blame anything."
        )
    else:
        lead = "No deploy is logged just before that, but that log names no time zone. I'll check."
    return notes.propose(
        paragraphs(spike_in_words(spike), lead),
        Step.ZONE.call("read_file", path=PIPELINE),
        reasoning="The metrics say UTC in their header. The deploy times say nothing at all.",
    )


def _correlate(notes: Notebook, offset: Offset) -> Reply | None:
    line = evidence.setting_line(notes.output(Step.ZONE), "utc_offset")
    assert line
    clock = "does not run on UTC" if offset.delta else "runs on UTC too"
    command = f'"$PYTHON" tools/correlate.py --deploy-offset={offset.text}'
    return notes.propose(
        paragraphs(
            f"The pipeline {clock}:",
            block("toml", line[0]),
            "I'd like to put every deploy on the log's clock and count the failures around each. "
            "The script only reads.",
        ),
        Step.CORRELATE.call("shell", command=command),
    )


def _give_verdict(notes: Notebook, found: Findings) -> Reply | None:
    output, errors = notes.output(Step.CORRELATE), None
    if found.from_log:
        basis = "Failed requests in the log, in the half hour before and after each deploy:"
        if error := evidence.field_in(output, "error"):
            count, total = (evidence.field_in(output, name) for name in ("count", "failed"))
            errors = f"Of the day's {total} failures, {count} are {code(error)}."
    else:
        why = mishap("the count", notes.result(Step.CORRELATE))
        if (used := evidence.field_in(output, "offset")) and used != found.offset.text:
            why = f"The count ran with offset {code(used)}, not the pipeline's {found.offset.text}."
        basis = f"{why} So these figures rest on the five-minute metrics that I have already read:"
    return notes.propose(
        paragraphs(basis, found.impact_table(), found.verdict(), errors),
        Step.CONFIG.call("read_file", path=CONFIG),
        reasoning="The guilty deploy is the one with a calm half hour before and a bad one after.",
    )


def _fix(notes: Notebook, found: Findings) -> Reply | None:
    if (regression := found.regression) is None:
        return None
    line = evidence.setting_line(notes.output(Step.CONFIG), regression.key)
    if line is None or line[1] != regression.bad:
        return None
    start, end = (edge - line.start() for edge in line.span(1))
    restored = line[0][:start] + regression.good + line[0][end:]
    return notes.propose(
        f"`{regression.key}` is still {regression.bad}, so the next peak in traffic would fail "
        f"the same way. I propose to put it back to {regression.good}.",
        Step.FIX.call("edit_file", path=CONFIG, old_text=line[0], new_text=restored),
    )


def _hand_off(notes: Notebook, found: Findings) -> Reply | None:
    if (successor := notes.successor) is None:
        return None
    offer = f"The failed orders still have to be requeued, which is a job for **{successor.name}**."
    if successor.id.startswith(DEMO_RECOVERY):
        offer += " It acts without asking, so accepting the handoff is your approval."
    cause = f"The cause is {found.culprit.deploy}." if found.culprit else "The cause is unknown."
    note = f"{cause} Requeue the failed orders, each once, and write the report."
    return notes.propose(
        paragraphs(fix_in_words(notes, found), offer),
        Step.HANDOFF.call("handoff", target=successor.id, note=note),
    )
