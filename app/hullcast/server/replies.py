"""Results as JSON or CSV."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel

from hullcast.prediction.results import Results, RowResult

CSV_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
TableFormat = Annotated[Literal["json", "csv"], Query(alias="format")]


def json_reply(result: BaseModel, status: int = 200) -> Response:
    """Lets a lane write the JSON, which FastAPI would check again and write on the event loop."""
    return Response(result.model_dump_json(), status, media_type="application/json")


def csv_reply(results: Iterable[RowResult]) -> Response:
    return Response(Results(results).to_csv(), media_type="text/csv")
