"""What the desks of all hosts share, because there is one operator."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agcon.home import Home
from agcon.model.base import ConversationId
from agcon.model.notices import Notice
from agcon.ui.state.aim import Aim
from agcon.ui.state.keymap import Keymap
from agcon.ui.state.marks import Marks


@dataclass
class Seat:
    home: Home
    keymap: Keymap
    marks: Marks
    read_only: bool
    on_change: Callable[[], None]
    turn_to: Callable[[str], None]
    """Brings a host's desk to the front."""
    aim: Aim = field(default_factory=Aim)
    notices: list[Notice] = field(default_factory=list)
    deleted: list[tuple[str, ConversationId]] = field(default_factory=list)
    """With their hosts, until their drafts have been forgotten too."""

    def take_notices(self) -> list[Notice]:
        taken, self.notices = self.notices, []
        return taken
