"""Opening a span or a transcript entry in full."""

from typing import Any

from agcon.model.base import ConversationId, EntryId
from agcon.model.entries import Entry, ToolEntry
from agcon.model.history import text_of
from agcon.model.spans import Span
from agcon.model.text import as_a_terminal_leaves_it, dollars
from agcon.protocol import files as f
from agcon.protocol.traces import ReadSpan
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.reader import Reader
from agcon.ui.dialogs.viewer import Viewer
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, Piece, line, plain, section, words
from agcon.ui.state.excerpt import Excerpt


async def open_entry(context: Context, entry: Entry) -> None:
    if not isinstance(entry, ToolEntry):
        await context.ask(Reader("As it was written", plain(text_of(entry))))
    elif entry.child:
        context.desk.open(entry.child)
    else:
        title = f"{entry.call.name} {entry.call.title}"
        await open_output(context, context.summary.id, entry.id, title)


async def open_output(
    context: Context, conversation: ConversationId, call: EntryId, title: str
) -> None:
    ask = context.desk.link.call

    async def read(**where: Any) -> f.FileWindow:
        return await ask(f.ReadOutput(conversation=conversation, call=call, **where))

    async def search(text: str, start: int, backward: bool) -> f.SearchResult:
        query = f.SearchOutput(
            conversation=conversation, call=call, text=text[:1000], start=start, backward=backward
        )
        return await ask(query)

    await context.ask(Viewer(title, Excerpt(read, search), None))


async def open_span(context: Context, span: Span) -> None:
    detail = await context.desk.link.call(ReadSpan(conversation=context.summary.id, span=span.id))
    pieces = [*_facts(detail.span), BLANK]
    for part in detail.sections:
        pieces += section(part.label, plain(as_a_terminal_leaves_it(part.text)))
    if detail.more_output:
        key = context.desk.keymap.told("trace.output")
        pieces += [words((key, "key"), (" in the trace opens all of the output.", "muted")), BLANK]
    if sent := detail.sent:
        body: list[Piece] = plain("… and earlier entries", "muted") if sent.earlier else []
        for one in sent.lines:
            body += [line((one.role, "bold"), (f" {one.label}", "muted"))]
            body += plain(one.text, margin=("│ ", "line"))
        pieces += section("What the model was sent", body)
    await context.ask(Reader(f"{span.kind.replace('_', ' ')} · {span.name}", pieces[:-1]))


def _facts(span: Span) -> list[Piece]:
    facts = {
        "Subject": span.title,
        "Agent": span.agent,
        "Status": span.status,
        "Started": figures.clock(span.start),
        "Took": span.at_least + figures.took(span.seconds(figures.now())),
    }
    if span.first_token_after is not None:
        facts["First token after"] = figures.took(span.first_token_after)
    if tokens := span.tokens:
        facts["Tokens"] = (
            f"{tokens.input:,} in ({tokens.cached:,} cached), "
            f"{tokens.output:,} out ({tokens.reasoning:,} reasoning)"
        )
    if span.kind == "model_call" or span.cost is not None:
        facts["Cost"] = "unknown" if span.cost is None else dollars(span.cost)
    if span.inferred:
        facts["Inferred"] = "The runtime hides its model calls. This stands for all of a turn's."
    if span.inherited:
        facts["Inherited"] = "It happened before the fork, and counts for the original."
    return [words((f"{name}: ", "muted"), (value, "")) for name, value in facts.items() if value]
