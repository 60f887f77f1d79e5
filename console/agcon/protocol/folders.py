"""Asking about a directory on the host that no conversation works in yet."""

from typing import Literal

from pydantic import Field

from agcon.model.base import Frozen
from agcon.protocol.base import Returns
from agcon.protocol.files import FoundFiles


class FindInFolder(Frozen, Returns[FoundFiles]):
    """As `find_files`. It is for those who may start a conversation there."""

    type: Literal["find_in_folder"] = "find_in_folder"
    workspace: str
    """An absolute path on the host."""
    text: str = Field(max_length=200)
    limit: int = Field(default=50, gt=0, le=1_000)
