"""Looking over the hosts, and over what happened on them while the operator was away."""

from agcon.model.errors import NotFoundError
from agcon.model.text import counted, dollars
from agcon.protocol.keeping import Missed
from agcon.ui.actions import beginning
from agcon.ui.actions.context import Situation
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.paint import figures
from agcon.ui.paint.hosts import host_mark, missed_in_words
from agcon.ui.paint.pieces import Piece, line, plain, words
from agcon.ui.state.desk import Desk


async def browse(situation: Situation) -> bool:
    """Whether a conversation was begun."""
    desks = list(situation.fleet.desks.values())
    verbs = [("enter", "new conversation there")] * (not situation.fleet.seat.read_only)
    verbs.append(("r", "connect now"))
    picker = Picker("Hosts", [*map(_host, desks)], verbs, desks.index(situation.desk))
    match await situation.ask(picker):
        case "enter", Desk() as desk:
            return await beginning.pick_agent(situation, desk)
        case _, Desk() as desk:
            desk.link.retry()
    return False


async def what_was_missed(situation: Situation) -> bool:
    """Whether a conversation was opened."""
    desks = situation.fleet.desks.values()
    digests = {desk: digest for desk in desks if (digest := desk.absence.digest.value)}
    if not digests:
        raise NotFoundError("Nothing happened while you were away.")
    choices = [
        _missed(desk, one, many=len(desks) > 1)
        for desk, digest in digests.items()
        for one in digest.conversations
    ]
    choices.sort(key=lambda choice: not choice.value[1].failed)
    for desk in digests:
        desk.absence.told_at = 0
    since = figures.clock(min(desk.absence.left_at for desk in digests))
    title = f"Since {since}: {missed_in_words(digests.values())}"
    if picked := await situation.ask(Picker(title, choices, [("enter", "open")])):
        desk, missed = picked[1]
        await desk.listing.fetch(missed.conversation)
        desk.open(missed.conversation)
    return picked is not None


def _host(desk: Desk) -> Choice[Desk]:
    link, board = desk.link, desk.board
    running = sum(root.state == "running" for root in board.roots)
    facts = f"{running} running  {len(board.inbox)} in the inbox  today {dollars(board.today_usd)}"
    about = [_fact("Address", link.remote.url if link.remote else "this machine")]
    if link.welcome:
        about += [_fact("Version", link.welcome.version), _fact("You may", link.welcome.role)]
    if problem := link.problem or desk.settings_problem:
        about += plain(problem, "error")
    return Choice(desk, line(host_mark(link), right=((facts * link.is_live, "muted"),)), about)


def _missed(desk: Desk, one: Missed, *, many: bool) -> Choice[tuple[Desk, Missed]]:
    facts = (
        (f"  {one.failed} failed" * bool(one.failed), "error"),
        (f"  {one.completed} finished" * bool(one.completed), "ok"),
        (f"  {counted(one.files_changed, 'file')}" * bool(one.files_changed), ""),
        (f"{dollars(one.usage.cost_usd):>9}", "muted"),
    )
    about = [_fact("Now", one.state), *(plain(one.error, "error") if one.error else ())]
    if one.files:
        more = one.files_changed - len(one.files)
        about.append(_fact("Changed", ", ".join(one.files) + f" and {more} more" * (more > 0)))
    row = line(
        figures.STATE_MARKS[one.state],
        (f" {desk.host}" * many, "accent"),
        (f" {one.title}", ""),
        right=facts,
    )
    return Choice((desk, one), row, about)


def _fact(label: str, text: str) -> Piece:
    return words((f"{label}: ", "muted"), (text, ""))
