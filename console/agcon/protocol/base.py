"""What every command is built from."""

from typing import Generic, TypeVar, cast, get_args

from agcon.model.base import ConversationId, Frozen

R_co = TypeVar("R_co", bound=Frozen, covariant=True)


class Returns(Generic[R_co]):
    @classmethod
    def result_type(cls) -> type[R_co]:
        bases = cls.__orig_bases__  # type: ignore[attr-defined]
        return cast("type[R_co]", next(args[0] for base in bases if (args := get_args(base))))


class About(Frozen):
    conversation: ConversationId
