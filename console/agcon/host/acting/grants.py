"""Taking back a standing grant."""

from agcon.host.recording.journal import Live
from agcon.model import events as ev
from agcon.model.errors import NotFoundError


def revoke(live: Live, wanted: str) -> None:
    grant = next((one for one in live.state.grants if one.id == wanted), None)
    if grant is None:
        raise NotFoundError(
            f"Conversation {live.id} has no grant '{wanted}'. See `agcon grants {live.id}`."
        )
    live.commit(ev.GrantRevoked(grant=grant.id), ev.Noted(text=f"Revoked: {grant.in_words()}"))
