"""The control sequences by which a terminal shows a title and a desktop notification."""

from collections.abc import Mapping

from agcon.model.text import one_line

KEEP_TITLE, RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"


def title(text: str) -> str:
    return f"\x1b]2;{one_line(text)}\x07"


def notification(headline: str, text: str, style: str, environment: Mapping[str, str]) -> str:
    headline, text = one_line(f"agcon: {headline}"), one_line(text)
    match _guess(environment) if style == "auto" else style:
        case "osc99":
            parts = [f"99;i=agcon:d=0;{headline}", f"99;i=agcon:d=1:p=body;{text}"]
        case "osc777":
            parts = [f"777;notify;{headline.replace(';', ',')};{text.replace(';', ',')}"]
        case "osc9":
            parts = [f"9;{headline}. {text}"]
        case _:
            parts = []
    return "".join(_past_multiplexer(f"\x1b]{part}\x07", environment) for part in parts)


def _guess(environment: Mapping[str, str]) -> str:
    """A terminal ignores a sequence that it does not know, so a wrong guess is only silent."""
    term = environment.get("TERM", "")
    if "kitty" in term or "KITTY_WINDOW_ID" in environment:
        return "osc99"
    if term.startswith(("rxvt", "foot")) or "VTE_VERSION" in environment:
        return "osc777"
    return "off" if term == "linux" else "osc9"


def _past_multiplexer(sequence: str, environment: Mapping[str, str]) -> str:
    if "TMUX" in environment:
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return f"\x1bP{sequence}\x1b\\" if "STY" in environment else sequence
