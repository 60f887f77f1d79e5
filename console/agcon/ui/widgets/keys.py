"""Key bindings that take effect in the order in which they were typed."""

from textual.binding import Binding


def bind(keys: str, action: str, label: str = "", *, shown: bool = False) -> Binding:
    """A binding with a label is listed in the help, and one that is `shown` in the key bar too.

    Textual runs an ordinary binding only after it has routed the keys behind it, so that the
    letters after a quick `i` would answer an approval in place of reaching the composer. It
    runs a priority binding at once.
    """
    return Binding(keys, action, label, show=shown, priority=True, id=action)
