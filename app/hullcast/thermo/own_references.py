"""References straight from a Python caller's files and tables, with no database."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from hullcast.core.errors import InputError
from hullcast.io.objects import cell_text, frame_rows, is_computed_entry, is_data_frame
from hullcast.io.tables import Row
from hullcast.models.registry import Registry
from hullcast.thermo import public_phases
from hullcast.thermo.computed_phases import ComputedPhases, is_computed_list
from hullcast.thermo.energy_check import check_new_set
from hullcast.thermo.hull import Phase
from hullcast.thermo.measured import MeasuredTable, is_measured_table
from hullcast.thermo.phase_files import read_phase_table, read_phases
from hullcast.thermo.references import References
from hullcast.thermo.run_files import calculations_at, read_calculations, set_name

if TYPE_CHECKING:
    from pandas import DataFrame
    from pymatgen.core.entries import ComputedEntry

# The path of a table, of runs or of a public list; a DataFrame; formation energies in eV/atom by
# formula; or a computed entry.
ReferencesLike: TypeAlias = "str | PathLike[str] | DataFrame | Mapping[str, float] | ComputedEntry"


def read_references(
    tables: "ReferencesLike | Sequence[ReferencesLike] | None",
    models: Registry,
    *,
    same_scale: bool,
) -> References:
    """Each table becomes a set, after the checks that an import makes."""
    listed = [] if tables is None else tables if isinstance(tables, list | tuple) else [tables]
    sets: dict[str, list[Phase]] = {}
    computed = measured = None
    if entries := [cast("Any", table).as_dict() for table in listed if is_computed_entry(table)]:
        numbered = ((f"Entry {number}", entry) for number, entry in enumerate(entries, 1))
        sets["entries"] = list(read_calculations(numbered).values())
    for table in filterfalse(is_computed_entry, listed):
        if isinstance(table, str | PathLike) and (
            runs := calculations_at(path := Path(table).expanduser())
        ):
            sets[_unused(set_name(path), sets)] = list(read_calculations(runs).values())
            continue
        if isinstance(table, str | PathLike):
            content = Path(table).expanduser().read_bytes()
            if is_measured_table(content):
                measured = MeasuredTable.read(content)
                continue
            if is_computed_list(content):
                computed = ComputedPhases.read(content)
                continue
        name, rows = _read(table)
        if not same_scale:
            check_new_set(rows, sets, models.composition, is_public=name == public_phases.NAME)
        sets[_unused(name, sets)] = list(rows.values())
    return References(sets, None, computed, models.composition, measured)


def _unused(name: str, sets: Mapping[str, object]) -> str:
    return f"{name} {len(sets) + 1}" if name in sets else name


def _read(table: object) -> tuple[str, dict[int, Phase]]:
    if isinstance(table, str | PathLike):
        path = Path(table).expanduser()
        content = path.read_bytes()
        name = public_phases.NAME if public_phases.is_public(content) else path.stem
        return name, read_phase_table(content)[0]
    if is_data_frame(table):
        rows = [row for _, row in frame_rows(table)]
    elif isinstance(table, Mapping):
        rows = [
            Row(number, {"formula": cell_text(formula), "energy": cell_text(energy)})
            for number, (formula, energy) in enumerate(table.items(), 1)
        ]
    else:
        detail = "References are a CSV file, a DataFrame, or a mapping of formulas to energies."
        raise InputError("invalid_references", detail)
    return "own", read_phases(rows)[0]
