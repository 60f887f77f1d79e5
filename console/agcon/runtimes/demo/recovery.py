"""The second half of the script: requeue the failed orders, check, and write the report."""

from agcon.model.text import counted
from agcon.model.values import ToolResult
from agcon.runtimes.demo import evidence
from agcon.runtimes.demo.findings import Findings, code, mishap, paragraphs, spike_in_words
from agcon.runtimes.demo.incident import CONFIG, REPORT
from agcon.runtimes.demo.notebook import RETRY, Notebook, Reply, Step
from agcon.runtimes.demo.triage import fix_in_words

_REQUEUE = '"$PYTHON" tools/requeue.py'
_STATUS = f"{_REQUEUE} --status"


def recover(notes: Notebook, found: Findings) -> Reply:
    """The next reply, and in the end the conclusion."""
    return (
        _count(notes, found)
        or _requeue(notes)
        or _verify(notes)
        or _write_report(notes, found)
        or _conclude(notes, found)
    )


def _count(notes: Notebook, found: Findings) -> Reply | None:
    lead = None
    if notes.just_called & {Step.FIX, Step.CONFIG}:
        lead = fix_in_words(notes, found)
    elif Step.HANDOFF in notes.just_called and (handoff := notes.result(Step.HANDOFF)):
        lead = "I have the whole history, so I can go straight on."
        if handoff.outcome != "ok":
            lead = f"{mishap('the handoff', handoff)} I'll do the rest myself."
    return notes.propose(
        paragraphs(lead, "Before I requeue anything: how many orders failed, and how many wait?"),
        Step.COUNT.call("shell", command=_STATUS),
        reasoning="An order that is requeued twice is charged twice. Count first.",
    )


def _requeue(notes: Notebook) -> Reply | None:
    outbox = evidence.outbox_in(notes.output(Step.COUNT))
    if outbox is None or not outbox.waiting:
        return None
    warning = (
        "> This is where the demo breaks something. The first time that this command runs, it "
        "kills my worker and itself with a real `SIGKILL`, half-way through the orders."
    )
    return notes.propose(
        paragraphs(
            f"{counted(outbox.failed, 'order')} failed today, and **{outbox.waiting:,}** of them "
            "are not in the outbox. I'll requeue those.",
            None if outbox.requeued else warning,
        ),
        Step.REQUEUE.call("shell", command=_REQUEUE),
    )


def _verify(notes: Notebook) -> Reply | None:
    calls = [Step.RECHECK.call("read_file", path=CONFIG)]
    requeue = notes.calls.get(Step.REQUEUE)
    if requeue and requeue.started_at:
        calls.insert(0, Step.RECOUNT.call("shell", command=_STATUS))
    return notes.propose(
        f"{_requeue_in_words(notes)} I'll check the files before I write anything down.",
        *calls,
        reasoning="The report should say what is on disk, whatever anyone believes happened.",
    )


def _requeue_in_words(notes: Notebook) -> str:
    match notes.result(Step.REQUEUE):
        case None if evidence.outbox_in(notes.output(Step.COUNT)):
            return "No failed order is waiting, so there is nothing to requeue."
        case None:
            why = mishap("the count of orders", notes.result(Step.COUNT))
            return f"{why} Without it I requeue nothing."
        case ToolResult(outcome="ok", by_operator=True, output=words):
            return f"You marked the requeue as done: {code(words)}"
        case ToolResult(outcome="ok", output=output) if sent := evidence.field_in(output, "sent"):
            skipped = evidence.field_in(output, "skipped")
            rest = "" if skipped == "0" else f" and skipped the {skipped} that were already there"
            return f"The requeue sent {sent} orders to the outbox{rest}."
        case ToolResult(outcome="cancelled" | "unknown"):
            return "The requeue was cut short, and I will not run it again unasked."
        case result:
            return mishap("the requeue", result)


def _standing(notes: Notebook, found: Findings) -> list[tuple[bool, str]]:
    """Each job, as last seen on disk: whether it is done, and a sentence."""
    jobs = []
    if regression := found.regression:
        key, value = regression.key, evidence.setting_in(notes.output(Step.RECHECK), regression.key)
        if value is None:
            jobs.append((False, f"I could not find `{key}` in `{CONFIG}`."))
        elif value == regression.bad:
            jobs.append((False, f"`{key}` is still {value} in `{CONFIG}`."))
        else:
            jobs.append((True, f"`{key}` is now {code(value)} in `{CONFIG}`."))
    ran = Step.RECOUNT in notes.calls
    if (outbox := evidence.outbox_in(notes.output(Step.RECOUNT if ran else Step.COUNT))) is None:
        return [*jobs, (False, "I have no count of the outbox, so failed orders may be waiting.")]
    orders = (
        f"{outbox.requeued:,} of {counted(outbox.failed, 'failed order')} are requeued, "
        f"with {counted(outbox.duplicates, 'duplicate')}."
    )
    if outbox.waiting:
        orders += f" {outbox.waiting:,} still wait."
    return [*jobs, (not (outbox.waiting or outbox.duplicates), orders)]


def _checklist(jobs: list[tuple[bool, str]]) -> str:
    return "\n".join(f"- **{'Done' if done else 'Open'}:** {words}" for done, words in jobs)


def _write_report(notes: Notebook, found: Findings) -> Reply | None:
    jobs = _standing(notes, found)
    source = "the request log" if found.from_log else "the five-minute metrics"
    report = paragraphs(
        f"# Checkout errors on {found.spike.start:%Y-%m-%d}",
        spike_in_words(found.spike),
        "## Cause",
        found.verdict(),
        f"The deploy log is kept at UTC{found.offset.text}. The share of failed requests in the "
        f"half hour before and after each deploy, from {source}:",
        found.impact_table(),
        "## Where things stand",
        _checklist(jobs),
    )
    claimed = notes.result(Step.REQUEUE)
    recount = evidence.outbox_in(notes.output(Step.RECOUNT))
    if claimed and claimed.outcome == "ok" and recount and recount.waiting:
        lead = f"The outbox disagrees: {counted(recount.waiting, 'order')} never reached it."
    elif all(done for done, _ in jobs):
        lead = "It all checks out."
    else:
        lead = "Not everything is done, and the report will say so."
    return notes.propose(
        f"{lead} Writing it up.", Step.REPORT.call("write_file", path=REPORT, content=f"{report}\n")
    )


def _conclude(notes: Notebook, found: Findings) -> Reply:
    jobs, written = _standing(notes, found), notes.result(Step.REPORT)
    if written and written.outcome == "ok":
        path = code(str(notes.calls[Step.REPORT].arguments.get("path")))
        jobs.append((True, f"The report is in {path}."))
    else:
        jobs.append((False, mishap("writing the report", written)))
    ending = (
        "That is the tour. Press `2` for the changed files, `3` for the trace and `4` for the "
        "budget. Send any text and I search the workspace for it."
    )
    if not all(done for done, _ in jobs):
        ending = f"Send `{RETRY}` and I go through it again, to do what is open.\n\n{ending}"
    return Reply(paragraphs("## Summary", found.verdict(), _checklist(jobs), ending))
