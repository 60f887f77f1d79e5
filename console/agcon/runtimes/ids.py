"""Ids for work that lives on a server, and that may be read more than once."""

import hashlib

from agcon.model.base import EntryId

OURS = "agcon-"
"""Begins the id of whatever agcon starts on a server, which tells it from other clients' work."""


def digest_of(*names: object) -> str:
    return hashlib.blake2b(ascii(names).encode(), digest_size=6).hexdigest()


def entry_id(*names: object) -> EntryId:
    """The same at every reading, so that nothing is told twice."""
    return EntryId(f"a{digest_of(*names)}")
