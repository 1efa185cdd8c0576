"""References straight from a Python caller's files and tables, with no database."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from hullcast.core.errors import InputError
from hullcast.io.objects import cell_text, frame_rows, is_data_frame
from hullcast.io.tables import Row
from hullcast.models.registry import Registry
from hullcast.thermo import public_phases
from hullcast.thermo.computed_phases import ComputedPhases, is_computed_list
from hullcast.thermo.energy_check import check_new_set
from hullcast.thermo.phase_files import read_phase_table, read_phases
from hullcast.thermo.phases import Phase
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from pandas import DataFrame

# A table or the list of computed phases as a file, a DataFrame, or formation
# energies in eV/atom by formula.
ReferencesLike: TypeAlias = "str | PathLike[str] | DataFrame | Mapping[str, float]"


def read_references(
    tables: "ReferencesLike | Sequence[ReferencesLike] | None",
    models: Registry,
    *,
    same_scale: bool,
) -> References:
    """Each table becomes a set, after the checks that an import makes."""
    listed = [] if tables is None else tables if isinstance(tables, list | tuple) else [tables]
    sets: dict[str, list[Phase]] = {}
    computed = None
    for table in listed:
        if isinstance(table, str | PathLike):
            content = Path(table).expanduser().read_bytes()
            if is_computed_list(content):
                computed = ComputedPhases.read(content)
                continue
        name, rows = _read(table)
        if not same_scale:
            check_new_set(rows, sets, models.composition, is_public=name == public_phases.NAME)
        sets[f"{name} {len(sets) + 1}" if name in sets else name] = list(rows.values())
    return References(sets, computed=computed)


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
