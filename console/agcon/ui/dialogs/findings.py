"""A test as it runs, and then what it found."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from textual.widget import Widget

from agcon.model.errors import AgconError
from agcon.protocol.hosting import Check
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.reader import FittedDocument
from agcon.ui.paint.pieces import BLANK, plain
from agcon.ui.paint.settings import findings
from agcon.ui.widgets.keys import bind


class Findings(Dialog[None]):
    BINDINGS = [bind("q,enter", "cancel"), bind("t", "test"), bind("r", "turn")]

    def __init__(
        self,
        title: str,
        about: str,
        test: Callable[[], Awaitable[Sequence[Check]]],
        turn: Callable[[], Awaitable[Check]] | None = None,
    ) -> None:
        """`turn` costs money, so it waits for its key."""
        keys = [("r", "run a real turn")] * bool(turn) + [("t", "test again"), ("esc", "close")]
        super().__init__(title, keys, classes="-wide")
        self._about, self._test, self._turn = about, test, turn
        self._text = FittedDocument(plain(about, "muted"))
        self._checks: list[Check] = []
        self._is_testing = False

    def content(self) -> Iterable[Widget]:
        yield self._text

    def on_mount(self) -> None:
        self.action_test()

    def action_test(self) -> None:
        if not self._is_testing:
            self._checks = []
            self._begin("Testing…", self._test)

    def action_turn(self) -> None:
        async def turn() -> list[Check]:
            return [await self._turn()] if self._turn else []

        if self._turn and not self._is_testing:
            self._begin("Waiting for the agent's answer…", turn)

    def _begin(self, doing: str, work: Callable[[], Awaitable[Sequence[Check]]]) -> None:
        async def run() -> None:
            try:
                self._checks += await work()
            except AgconError as error:
                self._checks.append(Check(check="test", ok=False, detail=str(error)))
            self._show(None)

        self._show(doing)
        self.run_worker(run())

    def _show(self, doing: str | None) -> None:
        self._is_testing = doing is not None
        about = plain(self._about, "muted")
        self._text.show([*about, BLANK, *findings(self._checks), *(plain(doing) if doing else ())])
        if self._text.size.width:
            self._text.on_resize()
