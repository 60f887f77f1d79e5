"""Finding, naming, exporting and deleting, from the console."""

import pytest

from tests.support.console import console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


async def test_a_search_lands_on_the_match_in_an_archived_conversation(emptied, model):
    filler = "\n\n".join(f"Paragraph {n}." for n in range(80))
    model.script(Reply(f'{filler}\n\nThe "池 pool*" is full.\n\n{filler}'), Reply("Nothing."))
    emptied("archive", emptied("run", "haystack")["id"])
    emptied("run", "other")
    async with console(emptied) as operator:
        await operator.sees("Nothing.")
        assert "haystack" not in operator.screen
        operator.press("ctrl+f", *"no such thing")
        await operator.sees("Nothing holds that text.")
        operator.press("escape", "ctrl+f", *'"池 POOL*', "enter")
        await operator.sees("1 Conversation · haystack", "archived")
        await operator.sees("池 pool*", within=operator.deck.talk.transcript)


async def test_a_conversation_is_renamed_exported_and_deleted(emptied, model, tmp_path):
    model.script(Reply("The answer."))
    name = emptied("run", "first words")["id"]
    async with console(emptied) as operator:
        await operator.sees("The answer.")
        operator.press("f2", "end", "ctrl+u", *"[b]Better", "enter", "ctrl+p", *"export", "enter")
        await operator.sees("1 Conversation · [b]Better", f"~/{name}.md")
        operator.press("enter")
        await operator.is_told("Saved")
        assert "The answer." in (tmp_path / "user" / f"{name}.md").read_text()

        await operator.choose("delete")
        await operator.sees("Delete 1 conversation?")
        operator.press("y")
        await operator.sees("None yet.")
        await operator.no_longer_sees("The answer.")
    assert emptied("ls") == []


async def test_pruning_lists_first_and_deletes_only_what_it_listed(emptied, model):
    model.script(Reply("Old."), Reply("New."))
    emptied("run", "listed")
    async with console(emptied) as operator:
        await operator.sees("Old.")
        await operator.choose("delete old")
        await operator.sees("Untouched for")
        operator.press("end", "backspace", "enter")
        await operator.sees("Give a time with its unit")
        operator.press("ctrl+u", "0", "s", "enter")
        await operator.sees("Delete 1 conversation on local?")
        emptied("run", "later")
        operator.press("y")
        await operator.is_told("Deleted 1 conversation.")
    assert [one["title"] for one in emptied("ls")] == ["later"]
