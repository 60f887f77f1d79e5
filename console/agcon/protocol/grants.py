"""Listing and revoking the standing grants that `always` has left in a conversation."""

from typing import Literal

from agcon.model.base import Frozen
from agcon.model.grants import Grant
from agcon.model.summary import Summary
from agcon.protocol.base import About, Returns


class Grants(Frozen):
    grants: tuple[Grant, ...]
    """Oldest first."""


class ListGrants(About, Returns[Grants]):
    type: Literal["list_grants"] = "list_grants"


class RevokeGrant(About, Returns[Summary]):
    """Later calls ask again. One that is already cleared or running is not stopped."""

    type: Literal["revoke_grant"] = "revoke_grant"
    grant: str
    """Its `id`."""
