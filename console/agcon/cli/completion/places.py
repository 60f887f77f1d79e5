"""Where in the grammar a half-typed command line stands."""

from argparse import Action
from collections.abc import Sequence
from dataclasses import dataclass, field

from agcon.cli.grammar.flags import Parser


@dataclass
class Place:
    parser: Parser
    positionals: list[Action]
    """Those that are still to come."""
    flag: Action | None = None
    """One that waits for its value."""
    given: dict[str, str] = field(default_factory=dict)
    past_flags: bool = False

    @property
    def argument(self) -> Action | None:
        return self.flag or next(iter(self.positionals), None)

    @property
    def takes_flags(self) -> bool:
        return not (self.flag or self.past_flags)


def place_after(parser: Parser, words: Sequence[str]) -> Place:
    place = Place(parser, parser.positionals())
    for word in words:
        if place.flag:
            place.given[place.flag.dest], place.flag = word, None
        elif word == "--" and place.takes_flags:
            place.past_flags = True
        elif word.startswith("-") and word != "-" and place.takes_flags:
            name, equals, value = word.partition("=")
            if (flag := place.parser.flags().get(name)) and flag.nargs != 0:
                place.given[flag.dest], place.flag = value, None if equals else flag
        elif command := place.parser.commands.get(word):
            place = Place(command, command.positionals(), given=place.given)
        elif place.positionals:
            place.given[place.positionals.pop(0).dest] = word
    return place
