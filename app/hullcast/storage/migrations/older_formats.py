"""Reads what older releases stored as if it had today's format. No other code knows of those.

Only a write migrates a database, and no migration rewrites a job's JSON, which may be gigabytes.
"""

import json
import re
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.visitors import replacement_traverse

from hullcast.io.requests import CampaignRequest
from hullcast.models.flags import EFFECTS, Effect
from hullcast.storage.tables import metadata
from hullcast.thermo.stability import verdict_of

# The format that added each table, where that is not the first.
_NEW_TABLES = {
    "jobs": 2,
    "job_tasks": 2,
    "job_candidates": 2,
    "computed_lists": 4,
    "job_cells": 5,
    "measured_tables": 8,
}
# The format that added each column, and what older rows read as: a value, or the sum of a list of
# other columns. A count in a triage's summary is null where it rests on a null column.
_NEW_COLUMNS: dict[str, tuple[int, object]] = {
    "reference_phases.spelling": (3, None),
    "jobs.structures": (4, 0),
    "jobs.searches": (4, 0),
    "jobs.searches_done": (4, 0),
    "jobs.reference_versions": (4, None),
    "jobs.warning": (4, None),
    "jobs.kind": (5, "screen"),
    "jobs.cells": (7, ["compositions"]),
    "jobs.cells_relaxed": (7, ["evaluated"]),
    "jobs.tasks_per_round": (7, ["systems"]),
    "jobs.tasks_done": (7, ["systems_done", "searches_done"]),
    "job_candidates.is_listed": (4, True),
    "job_candidates.may_search": (4, False),
    "job_candidates.search_task": (4, None),
    "job_candidates.is_new": (5, False),
    "job_candidates.is_outcompeted": (6, False),
    "job_cells.is_likely_stable": (6, None),
    "job_cells.is_on_hull": (6, None),
    "job_cells.stays_ordered": (6, None),
    "job_cells.is_outcompeted": (6, None),
    "job_cells.probability_stable": (6, None),
    "job_cells.hull_distance": (6, None),
}
# Warning codes that are no longer given, each with the nearest of today's. The messages stay.
_RETIRED_CODES = {"shallow_minimum": "not_converged", "missing_phases": "reference_gap"}
_HAS_IS_COMPUTED = re.compile('"is_computed":[tfn]').search


@lru_cache(maxsize=16)  # every prediction asks for the references' versions
def query_for(stored_format: int, query: Any) -> Any:
    """The query, with each table that has since changed replaced by a view in today's shape."""
    views = _views(stored_format)
    return replacement_traverse(query, {}, lambda element, **_: views.get(element))


def upgraded_request(text: str) -> CampaignRequest:
    """Before format 4, a campaign made no structure searches."""
    return CampaignRequest.model_validate({"structures": 0} | json.loads(text))


def upgraded_result(text: str) -> str:
    """A stored result's JSON, with any fields that it lacks and with today's warning codes."""
    if _HAS_IS_COMPUTED(text) and not any(code in text for code in _RETIRED_CODES):
        return text
    fields = json.loads(text)
    for result in (fields, fields.get("structure"), *(fields.get("orderings") or ())):
        if result and "error" not in result:
            _upgrade(result)
    return json.dumps(fields)


def _upgrade(result: dict[str, Any]) -> None:
    if "verdict" not in result:  # before format 5, where a withheld chance was only capped
        if any(EFFECTS.get(notice["code"]) is Effect.WITHHOLDS for notice in result["warnings"]):
            result["probability_stable"] = None
        is_exact = result["energy_source"] != "predicted" and result["hull_method"] != "learned"
        result["verdict"] = verdict_of(
            result["hull_distance"], None if is_exact else 0.0, result["probability_stable"]
        )
    if "is_computed" not in result and result.get("computed") is not None:  # before format 6
        groups = [phase["space_group"] for phase in result["computed"]]
        if groups and result.get("relaxation"):
            result["is_computed"] = result["relaxation"]["space_group"] in groups
        else:
            result["is_computed"] = bool(groups or result["reference"])
    for notice in result["warnings"]:
        notice["code"] = _RETIRED_CODES.get(notice["code"], notice["code"])


@cache
def _views(stored_format: int) -> dict[object, Any]:
    """What stands in for each table that the format lacks or has less of, and for its columns."""

    def value_of(column: sa.Column[Any]) -> Any:
        since, earlier = _NEW_COLUMNS.get(str(column), (0, None))
        if isinstance(earlier, list) and stored_format < since:
            return sum(value_of(column.table.c[name]) for name in earlier)
        return sa.cast(earlier, column.type) if stored_format < since else column

    views: dict[object, Any] = {}
    for name, table in metadata.tables.items():
        if stored_format < _NEW_TABLES.get(name, 0):
            rows = sa.select(*(sa.cast(None, c.type).label(c.name) for c in table.c))
            rows = rows.where(sa.false())
        elif any(value_of(column) is not column for column in table.c):
            rows = sa.select(*(value_of(column).label(column.name) for column in table.c))
        else:
            continue
        view = views[table] = rows.subquery()
        views |= {column: view.c[column.name] for column in table.c}
    return views
