"""Following and adopting conversations that started in another program."""

from agcon.model.elsewhere import Standing
from agcon.model.errors import NotFoundError
from agcon.protocol.elsewhere import Adopt, Findings, FollowElsewhere, Found, ListElsewhere
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Piece, Span, line, plain, words

FIRST_ROWS = 100
DAMAGE_SHOWN = 3

_VERBS = [("enter", "follow, read-only"), ("a", "adopt")]
_MARKS: dict[Standing, Span] = {
    "live": figures.STATE_MARKS["running"],
    "waiting": figures.STATE_MARKS["waiting"],
    "crashed": figures.STATE_MARKS["pending"],
    "unknown": figures.STATE_MARKS["unknown"],
    "finished": figures.STATE_MARKS["completed"],
}


async def browse(context: Context) -> bool:
    """Whether a conversation was opened."""
    if (picked := await _pick(context)) is None:
        return False
    verb, found = picked
    command: Adopt | FollowElsewhere = FollowElsewhere(key=found.key, agent=found.agent)
    if verb == "a":
        doubtful = found.standing == "unknown" and not found.adopted_as
        if doubtful and not await _agrees_to_force(context, found):
            return False
        command = Adopt(key=found.key, agent=found.agent, force=doubtful)
    context.desk.open((await context.desk.change(command)).id)
    return True


async def _pick(context: Context) -> tuple[str, Found] | None:
    """The cursor starts on the one that is on screen. The last row may fetch older ones."""
    summary, limit, start = context.desk.summary, FIRST_ROWS, 0
    shown = summary.followed.key if summary and summary.followed else None
    title = f"Started elsewhere{context.desk.on_host}"
    while True:
        findings = await context.desk.link.call(ListElsewhere(limit=limit))
        problems = [*findings.problems, *filter(None, [findings.blind_spot])]
        if not findings.found:
            raise NotFoundError(" ".join([findings.why_none(), *problems]))
        for problem in problems:
            context.app.notify(problem, severity="warning")
        start = start or next((n for n, one in enumerate(findings.found) if one.key == shown), 0)
        picked = await context.ask(Picker(title, _choices(findings), _VERBS, start))
        if picked is None:
            return None
        if picked[1]:
            return picked[0], picked[1]
        start, limit = limit, limit * 5


def _choices(findings: Findings) -> list[Choice[Found | None]]:
    older: Choice[Found | None] = Choice(None, line(("… older ones", "muted")))
    return [*map(_choice, findings.found), *([older] if findings.more else [])]


def _choice(found: Found) -> Choice[Found | None]:
    mark, style = ("↳", "muted") if found.adopted_as else _MARKS[found.standing]
    damaged = ("damaged  " if found.damaged else "", "warning")
    row = line(
        (f"{mark} {found.label:<9}", style),
        (found.title, ""),
        right=(damaged, (found.agent, "agent"), (f" {figures.age(found.updated_at):>6}", "muted")),
    )
    return Choice(found, row, _about(found))


def _about(found: Found) -> list[Piece]:
    standing = f"Adopted as {found.adopted_as}." if found.adopted_as else found.reason
    damage = found.model_copy(update={"damage": found.damage[:DAMAGE_SHOWN]}).damage_in_words()
    return [
        *plain(standing),
        *(words(("Damaged: ", "warning"), (one, "")) for one in damage),
        words(("Directory: ", "muted"), (found.directory or "not known", "")),
        words(("History: ", "muted"), (found.source, "")),
    ]


async def _agrees_to_force(context: Context, found: Found) -> bool:
    risk = f"{found.reason} If it still runs, going on here would do its work twice."
    about = [*plain(found.title, "bold"), *plain(risk, "warning")]
    return bool(await context.ask(Confirmation("Adopt it all the same?", about, "adopt")))
