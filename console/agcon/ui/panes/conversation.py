"""The conversation pane: the transcript, the item that waits, the status, and the composer."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message as Notice

from agcon.home import Home
from agcon.model.agents import AgentInfo
from agcon.model.base import ConversationId
from agcon.model.errors import AgconError, ConflictError, UsageError
from agcon.model.text import inert
from agcon.model.values import Message
from agcon.protocol.files import FoundFiles
from agcon.protocol.keeping import TakeBack
from agcon.ui.actions.choices import offers
from agcon.ui.actions.context import Context
from agcon.ui.paint.pieces import Hint, words
from agcon.ui.panes.card import Card
from agcon.ui.panes.composer import Composer
from agcon.ui.panes.searchbar import SearchBar, search_keys, search_rows
from agcon.ui.panes.status import Queue, composer_hint, queued, status_rows, welcome
from agcon.ui.state.desk import Blank, Desk, Target
from agcon.ui.transcript.view import Transcript
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.writing import commands, orders
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import Sent
from agcon.ui.writing.notebook import Notebook, key_of

ROOMY_ROWS = 32


class ConversationPane(Vertical):
    class KeysChanged(Notice):
        """Other keys are in force than were last drawn."""

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._notebook = Notebook(home)
        self.transcript = Transcript(lambda: self._search_bar.open())
        self.card, self.composer = Card(), Composer(self._notebook, self)
        self._search_bar, self._search_row = SearchBar(self.transcript), Label()
        self._queue = Queue(self.take_back)
        self._frame, self._status, self._refusal = Vertical(id="talk"), Label(), Label(id="refusal")
        self._desk: Desk | None = None
        self._target: Target | None = None
        self._keys: tuple[list[Hint], bool] = [], False
        self._is_writing = False
        self._refused: str | None = None
        """The text that the refusal is about. It goes when that changes."""

    def compose(self) -> ComposeResult:
        with self._frame:
            yield from (self.transcript, self._search_bar, self._search_row)
            yield from (self.card, self._queue, self._status)
        yield from (self.composer.completion.menu, self._refusal, self.composer)

    def on_mount(self) -> None:
        self._notebook.open(
            self.composer.catch_up, lambda why: self.notify(why, severity="warning")
        )

    async def on_unmount(self) -> None:
        await self._notebook.close()

    def show(self, desk: Desk, *, item_keys_act: bool) -> None:
        summary = desk.summary
        self.address(desk)
        caption(self._frame, title="1 Conversation" + (f" · {summary.title}" if summary else ""))
        if desk.opened:
            self.transcript.show(desk.opened.reading, summary, desk.opened.unread_after)
        else:
            agent = desk.roster.get(desk.blank.agent) if desk.blank else None
            self.transcript.show_text(welcome(agent, desk))
        roomy = self.app.size.height >= ROOMY_ROWS
        rows = status_rows(summary, desk, roomy=roomy) if summary else []
        if desk.opened and (problem := desk.opened.reading.pages.problem):
            rows.append(words((problem, "error")))
        elif desk.opened and desk.link.problem and not desk.opened.reading.timeline.entries:
            rows.append(words(("Its transcript comes once the host answers.", "muted")))
        waiting = queued(summary)
        self.composer.has_queued = bool(waiting)
        self._queue.show_messages(waiting, can_take=not desk.read_only)
        set_off = roomy and not desk.aim.item
        self._queue.set_class(set_off and bool(waiting), "-set-off")
        self._status.set_class(set_off and bool(rows) and not waiting, "-set-off")
        self._status.show(*rows)
        keys: list[Hint] = [(desk.keymap.shown("next_item"), "to answer")]
        if (item := desk.aim.item) and self.transcript.is_searching:
            keys = [
                (desk.keymap.shown("transcript.end"), "ends the search, so that you can answer")
            ]
        elif item and item_keys_act:
            keys = [offer[:2] for offer in offers(item, desk)]
        self.transcript.item_waits = item is not None
        self.transcript.search_keys = search_keys(desk.keymap)
        others = len(summary.inbox) - 1 if summary else 0
        self.card.key_to_read = desk.keymap.told("read_item")
        self.card.show(item, desk.evidence.value, [] if desk.read_only else keys, others)
        self.on_transcript_scrolled()

    def address(self, desk: Desk) -> None:
        """Point the composer at the conversation on screen."""
        before, target, moved = self._target, desk.target, desk is not self._desk
        self._desk, self._target = desk, target
        same = not moved and isinstance(before, Blank) and before.became == target
        if (moved or target != before) and not same:
            self._refusal.show()
        self.composer.read_only, self.composer.keymap = desk.read_only, desk.keymap
        key = None if desk.read_only or target is None else _key(desk, target)
        self.composer.address(key, desk.agent_id, composer_hint(desk), same=same)

    def forget(self, host: str, conversation: ConversationId) -> None:
        """Drop the draft of a conversation that was deleted, and its messages from the history."""
        self._notebook.forget(key := key_of(host, conversation))
        if key == self.composer.key:
            self.composer.reload()

    def on_transcript_scrolled(self) -> None:
        if self._desk is None:
            return
        keymap, unseen = self._desk.keymap, self.transcript.unseen_lines
        said = [f"{keymap.shown('transcript.copy')} copies"] * bool(self.transcript.marked)
        said += [f"↓ {unseen:,} new"] if unseen else []
        said += [] if unseen is None else ["G end"]
        caption(self._frame, subtitle=" · ".join(said))
        self._search_row.show(*search_rows(self.transcript, keymap))
        self._note_keys()

    def on_menu_changed(self) -> None:
        self._note_keys()

    def on_text_area_changed(self) -> None:
        text = self.composer.text
        if text != self._refused:
            self._refusal.show()
        was_writing, self._is_writing = self._is_writing, text[:1] not in ("", "/")
        if self._desk and self._is_writing and not was_writing:
            self._desk.warm()
        self._note_keys()

    def take(self, draft: Draft) -> bool:
        desk, target = self._desk, self._target
        if desk is None:
            return False
        try:
            if (order := commands.parse(draft.text)) is None and target is None:
                raise UsageError("There is no conversation here yet. /new begins one.")
        except UsageError as error:
            self._refuse("Not sent. ", error)
            return False
        self._refusal.show()
        if order:
            command, argument = order
            argument = Draft(argument, draft.pastes).message
            self.run_worker(self._obey(desk, self.composer.key, command, argument, draft))
        elif target:
            self.transcript.end_search()
            self.transcript.action_end()
            self.run_worker(self._send(desk, target, draft))
        return True

    def take_back(self, message: Message | None = None) -> None:
        """The newest that is queued, unless another is named."""
        if (desk := self._desk) and not desk.read_only:
            self.run_worker(self._take_back(desk, message))

    def agents(self) -> Iterable[AgentInfo]:
        return self._desk.roster.values() if self._desk else ()

    async def files(self, text: str) -> FoundFiles:
        return await orders.find_files(self._desk, text) if self._desk else FoundFiles()

    async def _send(self, desk: Desk, target: Target, draft: Draft) -> None:
        try:
            await desk.send(target, Draft(commands.unescaped(draft.text), draft.pastes).message)
        except AgconError as error:
            self.composer.give_back(_key(desk, target), draft)
            self._refuse("Not sent. ", error)
        else:
            if isinstance(target, Blank):
                self._notebook.refile(
                    Sent(_blank_key(desk, target), draft.message), _key(desk, target)
                )

    async def _obey(
        self, desk: Desk, key: str | None, command: commands.Command, argument: str, typed: Draft
    ) -> None:
        try:
            if command.action and not argument:
                await self.screen.run_action(command.action)
            elif command.name == "unqueue":
                await self._take_back(desk, None)
            elif command.name == "find":
                self.screen.set_focus(self.transcript)
                self.transcript.find(argument)
            else:
                await desk.link.wake()
                await orders.ORDERS[command.name](Context(desk, self.app), argument)
                if desk is self._desk:
                    self.address(desk)
        except AgconError as error:
            if key:
                self.composer.give_back(key, typed)
            self._refuse("Not done. ", error)

    async def _take_back(self, desk: Desk, message: Message | None) -> None:
        summary = desk.summary
        try:
            if summary is None or not (waiting := [message] if message else queued(summary)):
                raise ConflictError("No message is queued.")
            await desk.change(TakeBack(conversation=summary.id, message=waiting[-1].id))
        except AgconError as error:
            self.notify(str(error), severity="warning")
            return
        text = commands.escaped(inert(waiting[-1].text))
        self.composer.give_back(key_of(desk.host, summary.id), Draft.of(text))

    def _note_keys(self) -> None:
        before, self._keys = self._keys, (self.composer.hints, self.transcript.is_searching)
        if self._keys != before:
            self.post_message(self.KeysChanged())

    def _refuse(self, verdict: str, error: AgconError) -> None:
        self._refused = self.composer.text
        self._refusal.show(words((verdict, "alarm"), (str(error), "error")))


def _key(desk: Desk, target: Target) -> str:
    if isinstance(target, Blank):
        return key_of(desk.host, target.became) if target.became else _blank_key(desk, target)
    return key_of(desk.host, target)


def _blank_key(desk: Desk, blank: Blank) -> str:
    return key_of(desk.host, f"new/{blank.agent}")
