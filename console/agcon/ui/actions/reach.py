"""What an agent can do, and what it may do without asking."""

from agcon.model.errors import ConflictError, UsageError
from agcon.protocol.abilities import DescribeAgent, Section
from agcon.protocol.grants import ListGrants, RevokeGrant
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.reader import Reader
from agcon.ui.paint.items import argument_pieces
from agcon.ui.paint.pieces import BLANK, Piece, line, plain, section, words


async def describe_agent(context: Context) -> None:
    desk = context.desk
    if (agent := desk.agent_id) is None:
        raise UsageError("There is no agent here yet.")
    workspace = desk.summary.workspace.path if desk.summary else desk.workspace
    found = await desk.link.call(DescribeAgent(agent=agent, workspace=workspace))
    engine = " · ".join(filter(None, (found.name, found.runtime, found.model)))
    pieces = [*plain(engine, "bold"), *(plain(found.problem, "error") if found.problem else [])]
    pieces.append(BLANK)
    for part in found.sections:
        pieces += section(part.title, _rows(part))
    await context.ask(Reader(f"What {agent} can do", pieces[:-1]))


async def revoke_grant(context: Context) -> None:
    conversation = context.summary.id
    grants = (await context.desk.link.call(ListGrants(conversation=conversation))).grants
    if not grants:
        raise ConflictError("Nothing has been allowed with `always` in this conversation.")
    choices = [
        Choice(
            one,
            line((one.in_words(), "")),
            argument_pieces({"pattern": one.pattern} if one.pattern else one.arguments),
        )
        for one in grants
    ]
    if picked := await context.ask(Picker("Always allowed", choices, [("d", "revoke")])):
        await context.desk.change(RevokeGrant(conversation=conversation, grant=picked[1].id))
        context.say("Revoked. Such calls ask again.")


def _rows(part: Section) -> list[Piece]:
    """Each row as a sentence that wraps, since a table would cut its long cells."""
    pieces: list[Piece] = []
    for first, *rest in part.rows:
        named = zip(part.columns[1:], rest, strict=True)
        facts = (
            span for name, cell in named if cell for span in ((f"  {name}: ", "muted"), (cell, ""))
        )
        pieces.append(words((first, "bold"), *facts))
    return pieces + plain(part.note, "muted") if part.note else pieces
