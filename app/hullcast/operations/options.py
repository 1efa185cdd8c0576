"""A request's field as a command line or a query spells it, where there is only text."""

from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Self, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from hullcast.io.requests import Words


class Option(NamedTuple):
    kind: Any  # a type that both Typer and FastAPI can parse
    default: Any  # an ellipsis where the option is required
    meaning: str
    words: Words | None = None
    is_filter: bool = False

    @classmethod
    def of(cls, field: FieldInfo) -> Self:
        meaning, default = field.description or "", ... if field.is_required() else field.default
        if words := next((mark for mark in field.metadata if isinstance(mark, Words)), None):
            return cls(list[str], ... if default is ... else None, meaning, words)
        is_union = get_origin(field.annotation) in (Union, UnionType)
        kinds = set(get_args(field.annotation) if is_union else [field.annotation]) - {NoneType}
        # A field that takes a number or text, such as a space group, reads a number's text too.
        kind = kinds.pop() if len(kinds) == 1 else str
        kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        return cls(kind, default, meaning, None, "filter" in field.metadata)

    def value_of(self, typed: Any) -> Any:
        return self.words.read(typed) if self.words else typed
