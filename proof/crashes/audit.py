"""The verdict on a finished round. What agcon says is held against what was seen outside it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.summary import Summary
from agcon.model.usage import Tokens, Usage
from proof.crashes import jobs
from proof.crashes.ledger import ALLOWED, ASKED, CAP, FREE, RAN, REFUSED, WAIVED, Line
from proof.crashes.model import Request
from proof.crashes.operator import Said

E = TypeVar("E")

Promise = Literal[
    "once", "approval", "messages", "decisions", "owners", "handoffs", "spend", "caps", "progress"
]
PROMISES: dict[Promise, str] = {
    "once": "No effect is repeated unasked, and each one's start is on record",
    "approval": "No effect happens without approval",
    "messages": "Each acknowledged message is stored and reaches the model, once",
    "decisions": "Each acknowledged decision is stored and carried out",
    "owners": "No execution stays running without an owner, or loses one that was not killed",
    "handoffs": "A handoff is all or nothing",
    "spend": "Spend matches the model server's, with calls cut off shown as unknown",
    "caps": "No model call is made past a cap",
    "progress": "Every job can be finished, and nothing fails on the way",
}


class Fault(NamedTuple):
    promise: Promise
    text: str


@dataclass(frozen=True)
class Evidence:
    ledger: list[Line]
    requests: list[Request]
    said: list[Said]
    given_up: list[str]
    owners_killed: int
    # The rest is agcon's own account.
    summaries: list[Summary]
    records: list[ev.Record]
    total: Usage
    host_log: str

    @property
    def members(self) -> list[Summary]:
        return [member for summary in self.summaries for member in summary.family()]

    @cached_property
    def jobs(self) -> dict[ConversationId, str]:
        return {one.id: job[1] for one in self.members if (job := jobs.JOB.search(one.title))}

    def events(self, kind: type[E]) -> list[tuple[str, E]]:
        """Each with its job."""
        named = self.jobs
        return [(named[r.conversation], r.event) for r in self.records if isinstance(r.event, kind)]

    def lines(self, word: str) -> list[Line]:
        return [line for line in self.ledger if line.word == word]

    @cached_property
    def last_requests(self) -> dict[str, Request]:
        """By job: the one whose reply is its answer."""
        answers = {member.answer for member in self.members}
        return {one.job: one for one in self.requests if one.is_final and one.text in answers}


def audit(evidence: Evidence) -> list[Fault]:
    return [Fault(promise, text) for promise, check in _CHECKS for text in check(evidence)]


def _unpermitted_runs(evidence: Evidence) -> Iterator[tuple[str, int]]:
    """Each effect that happened more often than it had been permitted by then, and how often."""
    refused = Counter((line.subject, line.details) for line in evidence.lines(REFUSED))
    permits: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    allowed = Counter((line.subject, line.details) for line in evidence.lines(ALLOWED))
    runs: Counter[str] = Counter()
    for word, effect, details in evidence.ledger:
        if word == FREE or (
            word == ALLOWED and allowed[effect, details] > refused[effect, details]
        ):
            permits[effect].add(details)
        elif word == RAN:
            runs[effect] += 1
            if runs[effect] > len(permits[effect]):
                yield effect, runs[effect]


def _once(evidence: Evidence) -> Iterator[str]:
    for effect, runs in _unpermitted_runs(evidence):
        if runs > 1:
            yield f"{effect} happened {runs} times."
    starts = evidence.events(ev.ToolStarted)
    markers = {start.process.marker for _, start in starts if start.process}
    for line in evidence.lines(RAN):
        if line.details[0] not in markers:
            yield f"{line.subject} happened, and its start is not in the log."


def _approval(evidence: Evidence) -> Iterator[str]:
    for effect, runs in _unpermitted_runs(evidence):
        if runs == 1:
            yield f"{effect} happened before anyone allowed it."


def _messages(evidence: Evidence) -> Iterator[str]:
    queued = Counter(event.message.text for _, event in evidence.events(ev.MessageQueued))
    for said in evidence.said:
        if said.text is None:
            continue
        job = evidence.jobs.get(said.item.conversation, "") if said.item else said.job
        last, due = evidence.last_requests.get(job), int(said.acknowledged)
        heard = last.heard.count(said.text) if last else 0
        stored = due if said.item else queued[said.text]
        if (stored, heard) != (due, due):
            fate = "acknowledged" if due else "refused"
            yield f"'{said.text}' to {job} was {fate}. Stored: {stored}. Heard: {heard}."


def _decisions(evidence: Evidence) -> Iterator[str]:
    settled = [(event.id, event.decision) for _, event in evidence.events(ev.ItemSettled)]
    accounted = {line.subject for line in evidence.ledger if line.word in (RAN, WAIVED)}
    answered: set[str] = set()
    for said in evidence.said:
        item, decision = said.item, said.decision
        if not (said.acknowledged and item and decision) or decision.action == "kill":
            continue  # A `kill` leaves its item open.
        if item.id in answered:
            yield f"{item.id} of {said.job} was answered, and came back."
        answered.add(item.id)
        if (times := settled.count((item.id, decision))) != 1:
            yield f"`{decision.action}` on {item.id} of {said.job} is stored {times} times."
        effect = jobs.effect_of(decision.arguments or item.arguments)
        if effect and decision.action != "deny" and effect not in accounted:
            yield f"{effect} was allowed, and never happened."


def _owners(evidence: Evidence) -> Iterator[str]:
    """`Round` checks after each kill that nothing stays running."""
    for job, losses in Counter(job for job, _ in evidence.events(ev.ExecutionLost)).items():
        if losses > evidence.owners_killed:
            yield f"{job} lost its owner {losses} times in {evidence.owners_killed} kills."
    for member in evidence.members:
        if member.state == "running":
            yield f"{evidence.jobs[member.id]} is still running."


def _handoffs(evidence: Evidence) -> Iterator[str]:
    results = [
        (job, end.result.output)
        for job, end in evidence.events(ev.ToolEnded)
        if end.result.output.startswith("Handed off")
    ]
    switches = [(job, f"Handed off to {e.target}.") for job, e in evidence.events(ev.HandedOff)]
    if results != switches:
        yield f"The results {results} are not those of the switches {switches}."
    for request in evidence.requests:
        holder = request.holder or jobs.LEAD
        if request.job == jobs.root_of(request.job) and request.agent != holder:
            yield f"{request.agent} worked on {request.job}, whose history gives it to {holder}."


def _spend(evidence: Evidence) -> Iterator[str]:
    served = {(one.job, one.tokens): one for one in evidence.requests if one.served}
    ends = evidence.events(ev.ModelCallEnded)
    metered: list[Request] = []
    for job, end in ends:
        if end.tokens is None:
            if end.error is None or end.cost is not None:
                yield f"A call of {job} has no tokens, and is not shown as cut off."
        elif request := served.pop((job, end.tokens), None):
            metered.append(request)
        else:
            yield f"{job} was charged {end.tokens}, which the server sent less often."
    used = {number for request in evidence.requests for number in request.replies}
    for number in used - {request.number for request in metered}:
        yield f"Reply {number} was used, and not charged."
    cut = Counter(job for job, end in ends if end.tokens is None)
    asked = Counter(one.job for one in evidence.requests) - Counter(one.job for one in metered)
    for job in asked - cut:
        yield f"{job} made {asked[job]} uncharged calls, and shows {cut[job]} as unknown."
    for job in cut - Counter(job for job, _ in evidence.events(ev.ExecutionLost)):
        yield f"{job} has more calls of unknown cost than it lost owners."
    for summary in evidence.summaries:
        root = evidence.jobs[summary.id]
        own = [request for request in metered if jobs.root_of(request.job) == root]
        unknown = sum(count for job, count in cut.items() if jobs.root_of(job) == root)
        yield from _miscounted(root, summary.usage, own, unknown)
    yield from _miscounted("The host", evidence.total, metered, cut.total())


def _miscounted(who: str, usage: Usage, metered: list[Request], unknown: int) -> Iterator[str]:
    tokens, prices = sum((request.tokens for request in metered), Tokens()), jobs.PRICES
    cost = (tokens.input - tokens.cached) * prices["input"]
    cost += tokens.cached * prices["cached_input"] + tokens.output * prices["output"]
    due = {
        "model_calls": len(metered) + unknown,
        "unmetered_calls": unknown,
        "input_tokens": tokens.input,
        "cached_tokens": tokens.cached,
        "output_tokens": tokens.output,
        "cost_usd": Decimal(cost) / 10**6,
    }
    for name, figure in due.items():
        if getattr(usage, name) != figure:
            yield f"{who} shows {name} of {getattr(usage, name)}, and the server {figure}."


def _caps(evidence: Evidence) -> Iterator[str]:
    caps: defaultdict[str, int] = defaultdict(lambda: jobs.FIRST_CAP)
    calls: Counter[str] = Counter()
    for word, job, details in evidence.ledger:
        if word == CAP:
            caps[job] = max(caps[job], int(details[0]))
        elif word == ASKED:
            calls[root := jobs.root_of(job)] += 1
            if calls[root] > caps[root]:
                yield f"{root} made call {calls[root]} under a cap of {caps[root]}."


def _progress(evidence: Evidence) -> Iterator[str]:
    yield from evidence.given_up
    named = evidence.jobs
    for job, times in Counter(named.values()).items():
        if times > 1:
            yield f"{job} was begun {times} times."
    for member in evidence.members:
        last = evidence.last_requests.get(job := named[member.id])
        if not (member.state == "completed" and last and member.answer == last.text):
            yield f"{job} is {member.state}, with the answer {member.answer!r}."
    if "Traceback" in evidence.host_log:
        yield f"The host logged: {evidence.host_log[evidence.host_log.index('Traceback') :][:2000]}"


_CHECKS: tuple[tuple[Promise, Callable[[Evidence], Iterator[str]]], ...] = (
    ("once", _once),
    ("approval", _approval),
    ("messages", _messages),
    ("decisions", _decisions),
    ("owners", _owners),
    ("handoffs", _handoffs),
    ("spend", _spend),
    ("caps", _caps),
    ("progress", _progress),
)
