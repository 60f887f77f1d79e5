"""What every command is built from."""

from typing import Annotated, Generic, TypeVar, cast, get_args

from pydantic import Field

from agcon.model.base import ConversationId, Frozen

R_co = TypeVar("R_co", bound=Frozen, covariant=True)

Offset = Annotated[int, Field(gt=-(2**63), lt=2**63)]
"""A place in the log or in a file. Neither can take a larger number."""


class Returns(Generic[R_co]):
    @classmethod
    def result_type(cls) -> type[R_co]:
        bases = cls.__orig_bases__  # type: ignore[attr-defined]
        return cast("type[R_co]", next(args[0] for base in bases if (args := get_args(base))))


class About(Frozen):
    conversation: ConversationId
