"""Reference files that are published as JSON, gzipped or not."""

from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from hullcast.core.errors import quote, references_error
from hullcast.io.archives import decompressed
from hullcast.io.tables import decode

RowsT = TypeVar("RowsT")


def read_published(content: bytes, form: TypeAdapter[RowsT], what: str, example: str) -> RowsT:
    """A file of another form is refused with `what` it should be, and an `example` of that."""
    try:
        return form.validate_json(decode(decompressed(content)))
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        where = f", at {quote(place[0])}" if place else ""
        detail = f"The file is not {what}{where}. That looks like {example}."
        raise references_error(detail) from None
