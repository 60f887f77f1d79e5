"""The tables of `config.toml` that say how the console looks and when the operator is told."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from agcon.model.tables import Table

NoticeKind = Literal["need", "finish", "failure", "budget"]


class ConsoleKeys(Table):
    theme: str | None = None


class NotifyKeys(Table):
    on: frozenset[NoticeKind] = frozenset({"need", "finish", "failure", "budget"})
    fold_s: Annotated[float, Field(ge=0, le=3600, strict=True)] = 30
    """Notices that follow one of their kind this closely are told together."""
    bell: StrictBool = True
    title: StrictBool = True
    desktop: Literal["auto", "osc9", "osc99", "osc777", "off"] = "auto"
