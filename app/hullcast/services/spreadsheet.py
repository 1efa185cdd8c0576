"""Results as CSV."""

import csv
import io
from collections.abc import Iterable

from hullcast.services.results import Answer, Candidate, Failure, Stability

Cell = str | float | int | None

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def to_csv(results: Iterable[Answer | Failure]) -> str:
    rows = [_cells(result) for result in results]
    # Failures have few columns, so the order comes from the fullest row.
    columns = {name: None for row in sorted(rows, key=len, reverse=True) for name in row}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns) or ["formula"])
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: Cell) -> Cell:
    if not isinstance(value, str):
        return value
    # Where semicolons or tabs divide cells, a new one starts after each.
    parts = " ".join(value.split()).split(";")
    return ";".join(
        "'" + part if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts
    )


def _cells(result: Answer | Failure) -> dict[str, Cell]:
    cells: dict[str, Cell] = dict(result.source) if result.source else {}
    if isinstance(result, Failure):
        return cells | {"error": result.error.detail}
    low, high = result.formation_energy_interval or (None, None)
    cells |= {
        "formula": result.formula,
        "space_group": result.space_group,
        "basis": result.basis,
        "formation_energy_per_atom": result.formation_energy_per_atom,
        "formation_energy_low": low,
        "formation_energy_high": high,
        "model": result.model.name if result.model else None,
    }
    if isinstance(result, Stability):
        low, high = result.hull_distance_interval or (None, None)
        cells |= {
            "energy_source": result.energy_source,
            "energy_above_hull": result.energy_above_hull,
            "hull_distance": result.hull_distance,
            "hull_distance_low": low,
            "hull_distance_high": high,
            "hull_method": result.hull_method,
            "probability_stable": result.probability_stable,
            "decomposition": " + ".join(
                f"{p.fraction:.3f} {p.formula}" for p in result.decomposition or []
            ),
            "in_references": result.reference is not None,
        }
    if isinstance(result, Candidate):
        cells |= {
            "charge_neutral": result.charge_neutral,
            "space_groups": ", ".join(
                f"{g.symbol} ({g.probability:.0%})" for g in result.space_groups
            ),
        }
    return cells | {"warnings": " ".join(notice.message for notice in result.warnings)}
