"""What a run did, so that a verdict can be weighed: where kills landed, and on how much work."""

from collections import Counter
from dataclasses import dataclass, field

from agcon.model import events as ev
from proof.crashes.aims import SIDES, Aim, Victim
from proof.crashes.audit import PROMISES, Evidence, Fault
from proof.crashes.killer import Kill
from proof.crashes.ledger import RAN
from proof.crashes.rounds import Outcome

_VICTIMS: tuple[Victim, ...] = ("host", "worker", "console")


@dataclass
class Report:
    kills: list[Kill] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    committed: set[str] = field(default_factory=set)
    work: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        self.kills += outcome.kills
        self.faults += outcome.faults
        self.committed.update(outcome.committed)
        if outcome.evidence:
            self.work.update(_work(outcome.evidence))

    def __str__(self) -> str:
        broken = Counter(fault.promise for fault in self.faults)
        tables: list[list[tuple[object, ...]]] = [
            self._by_victim(),
            self._by_boundary(),
            [("Work", "Count"), *self.work.items()],
            [("Check", "Faults"), *((words, broken[name]) for name, words in PROMISES.items())],
        ]
        return "\n\n".join(map(_table, tables))

    def _by_victim(self) -> list[tuple[object, ...]]:
        rows: list[tuple[object, ...]] = [
            ("Victim", "Kills", "At random", "Tool in flight", "Model call in flight", "Either")
        ]
        groups = {one: [k for k in self.kills if k.aim.victim == one] for one in _VICTIMS}
        for name, kills in [*groups.items(), ("all", self.kills)]:
            marks = [(True, not k.aim.side, *k.in_flight, any(k.in_flight)) for k in kills]
            rows.append((name, *(sum(mark[column] for mark in marks) for column in range(5))))
        return rows

    def _by_boundary(self) -> list[tuple[object, ...]]:
        """Every event that was committed has a row, so one that no kill met shows as zeros."""
        hits = Counter(kill.aim for kill in self.kills)
        rows: list[tuple[object, ...]] = [("Kills before / after a commit of", *_VICTIMS)]
        for event in sorted(self.committed):
            cells = [[str(hits[Aim(one, side, event)]) for side in SIDES] for one in _VICTIMS]
            rows.append((event, *map(" / ".join, cells)))
        return rows


def _work(evidence: Evidence) -> dict[str, int]:
    taken = [said for said in evidence.said if said.acknowledged]
    opened = Counter(event.item.kind for _, event in evidence.events(ev.ItemOpened))
    effects = Counter(line.subject for line in evidence.lines(RAN))
    return {
        "Conversations, with children": len(evidence.jobs),
        "Effects": len(effects),
        "Reruns that the operator asked for": sum(
            said.decision.action == "rerun" for said in taken if said.decision
        ),
        "Effects that happened again": sum(runs > 1 for runs in effects.values()),
        "Unknown outcomes": opened["unknown_outcome"],
        "Executions that lost their owner": len(evidence.events(ev.ExecutionLost)),
        "Acknowledged messages": sum(said.item is None for said in taken),
        "Acknowledged decisions": sum(said.item is not None for said in taken),
        "Approvals asked for": opened["approval"],
        "Handoffs": len(evidence.events(ev.HandedOff)),
        "Caps reached": opened["budget"],
        "Model calls": len(evidence.requests),
        "Model calls shown as unknown": evidence.total.unmetered_calls,
    }


def _table(rows: list[tuple[object, ...]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, f"|{'---|' * len(rows[0])}", *body])
