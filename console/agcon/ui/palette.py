"""Every action, theme and conversation, found by typing some of its name."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial

from textual.binding import Binding
from textual.widget import Widget

from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.ui.actions.choices import Offer, offers
from agcon.ui.dialogs.finder import Finder, Found
from agcon.ui.dialogs.picker import Choice
from agcon.ui.framed import Framed
from agcon.ui.paint.pieces import line
from agcon.ui.places import DETACH, PLACES, Place

Command = Callable[[], Awaitable[object]]


def palette(screen: Framed) -> Finder[Command]:
    choices = [*_answers(screen), *_actions(screen), *_themes(screen), *_conversations(screen)]
    names = [" ".join(text for text, _ in choice.line.left).casefold() for choice in choices]

    async def find(text: str) -> AsyncIterator[Found[Command]]:
        typed = text.casefold().split()
        meant = [n for n, name in enumerate(names) if all(word in name for word in typed)]
        meant.sort(key=lambda n: sum(word not in names[n].split() for word in typed))
        yield Found([choices[n] for n in meant], "" if meant else "Nothing is called that.")

    return Finder("Palette", "run", find)


def _choice(command: Command, group: str, label: str, aside: str = "") -> Choice[Command]:
    row = line((f"{group}: " * bool(group), "muted"), (label, ""), right=((aside, "key"),))
    return Choice(command, row)


def _answers(screen: Framed) -> Iterator[Choice[Command]]:
    desk = screen.fleet.desk

    async def answer(item: Item, offer: Offer) -> None:
        screen.arrive()
        if desk.aim.item and desk.aim.item.id == item.id:
            await screen.run_action(f"answer({offer.name!r})")
        else:
            screen.notify("That item has been settled elsewhere, or has expired.")

    if screen.SHOWS_ONE and (item := desk.aim.item):
        for offer in offers(item, desk):
            yield _choice(partial(answer, item, offer), "Item", offer.label, offer.key)


def _actions(screen: Framed) -> Iterator[Choice[Command]]:
    shown = screen.fleet.seat.keymap.shown

    async def run(place: Place, binding: Binding) -> None:
        owner: Widget = screen
        if not issubclass(place.owner, Framed):
            screen.reveal(owner := screen.query_one(place.owner.__name__))
        if not await screen.app.run_action(binding.action, owner):
            screen.notify(f"Nothing here to do that to: {binding.description}.")

    for place in (place for place in PLACES if isinstance(screen, place.screen)):
        group = "" if issubclass(place.owner, Framed) else place.title
        for one in (one for one in place.labelled if one.id != "palette" and screen.offers(one)):
            yield _choice(partial(run, place, one), group, one.description, shown(one))
    yield _choice(screen.app.action_quit, "", DETACH.description, shown(DETACH))


def _themes(screen: Framed) -> Iterator[Choice[Command]]:
    for name in screen.fleet.preferences.themes:
        yield _choice(partial(screen.app.run_action, f"choose_theme({name!r})"), "Theme", name)


def _conversations(screen: Framed) -> Iterator[Choice[Command]]:
    fleet = screen.fleet

    async def go_to(root: Summary) -> None:
        if (desk := fleet.desks.get(root.host)) and desk.board.get(root.id):
            desk.open(root.id)
            screen.arrive()

    for root in (root for root in fleet.roots if not root.archived):
        where = f"Go to {root.host}" if len(fleet.desks) > 1 else "Go to"
        yield _choice(partial(go_to, root), where, root.title)
