"""The conversation pane: the transcript, the item that waits, the status, and the composer."""

from textual.app import ComposeResult
from textual.containers import Vertical

from agcon.home import Home
from agcon.model.errors import AgconError
from agcon.ui.actions.choices import offers
from agcon.ui.paint.pieces import Hint, words
from agcon.ui.panes.card import Card
from agcon.ui.panes.composer import Composer
from agcon.ui.panes.status import status_rows, welcome
from agcon.ui.state.desk import Blank, Desk, Target
from agcon.ui.transcript.view import Transcript
from agcon.ui.widgets.canvas import Label, caption

ROOMY_ROWS = 32
_HINTS = {
    "running": "Enter steers the running turn",
    "waiting": "Enter queues a message until it goes on",
    "pending": "Resume or stop it first",
    "unknown": "Resume or stop it first",
}


class ConversationPane(Vertical):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self.transcript, self.card, self.composer = Transcript(), Card(), Composer()
        self._home = home
        self._desk: Desk | None = None
        self._frame, self._status, self._refusal = Vertical(id="talk"), Label(), Label(id="refusal")
        self._target: Target | None = None

    def compose(self) -> ComposeResult:
        with self._frame:
            yield from (self.transcript, self.card, self._status)
        yield from (self._refusal, self.composer)

    def show(self, desk: Desk, *, item_keys_act: bool) -> None:
        summary = desk.summary
        self.address(desk)
        caption(self._frame, title="1 Conversation" + (f" · {summary.title}" if summary else ""))
        if desk.opened:
            self.transcript.show(desk.opened.reading, summary)
        else:
            agent = desk.roster.get(desk.blank.agent) if desk.blank else None
            self.transcript.show_text(welcome(agent, desk.workspace))
        roomy = self.app.size.height >= ROOMY_ROWS
        rows = (
            status_rows(summary, desk.roster, live=desk.link.is_live, roomy=roomy)
            if summary
            else []
        )
        if desk.opened and (problem := desk.opened.reading.pages.problem):
            rows.append(words((problem, "error")))
        self._status.set_class(bool(rows) and roomy and not desk.aim.item, "-set-off")
        self._status.show(*rows)
        keys: list[Hint] = [("^g", "to answer")]
        if (item := desk.aim.item) and item_keys_act:
            keys = [offer[:2] for offer in offers(item, desk)]
        others = len(summary.inbox) - 1 if summary else 0
        self.card.show(item, desk.evidence.value, keys, others)
        self.on_transcript_scrolled()

    def address(self, desk: Desk) -> None:
        """Point the composer at the conversation on screen."""
        self._desk, before = desk, self._target
        self._target = target = desk.target
        same = isinstance(before, Blank) and before.became == target
        if target != before and not same:
            self._refusal.show()
        hint = _HINTS.get(desk.summary.state, "") if desk.summary else ""
        if hint == _HINTS["running"] and not desk.capabilities(desk.agent_id).steers:
            hint = "Enter queues a message for the next turn"
        if desk.summary and desk.summary.followed:
            hint = "Read-only. A adopts it"
        self.composer.address(target, desk.agent_id, hint, same=same)

    def on_transcript_scrolled(self) -> None:
        unseen = self.transcript.unseen_lines
        where = "" if unseen is None else f"↓ {unseen:,} new · G end" if unseen else "G end"
        caption(self._frame, subtitle=where)

    def on_text_area_changed(self) -> None:
        if self._desk and len(self.composer.text) == 1:
            self._desk.warm()

    def on_composer_sent(self, message: Composer.Sent) -> None:
        self._refusal.show()
        self.transcript.action_end()
        assert self._desk
        self.run_worker(self._send(self._desk, message.target, message.text))

    async def _send(self, desk: Desk, target: Target, text: str) -> None:
        try:
            await desk.send(target, text)
        except AgconError as error:
            became = target.became if isinstance(target, Blank) else None
            self.composer.give_back(became or target, text)
            self._refusal.show(words(("Not sent. ", "alarm"), (str(error), "error")))
