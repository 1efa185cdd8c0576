"""Tables of phases and their energies."""

from collections.abc import Iterable

from hullcast.core.errors import InputError, references_error
from hullcast.io.files import table_rows
from hullcast.io.formulas.reader import read_formula
from hullcast.io.tables import Row
from hullcast.thermo import public_phases
from hullcast.thermo.energy_scale import check_energy
from hullcast.thermo.hull import Phase


def read_phase_table(content: bytes) -> tuple[dict[int, Phase], list[str]]:
    return read_phases(table_rows(content))


def read_phases(rows: Iterable[Row]) -> tuple[dict[int, Phase], list[str]]:
    """Phases by row number, and what the user should know of them."""
    phases, corrupt, notices = {}, [], []
    for row in rows:
        try:
            composition, formula_notices = read_formula(row.formula())
            phase = Phase(composition, row.required_energy())
            if public_phases.is_corrupt(phase):
                corrupt.append(composition.as_written)
                continue
            check_energy(phase)
        except InputError as error:
            raise references_error(f"Row {row.number}: {error}") from None
        phases[row.number] = phase
        notices += [
            f"Row {row.number}: {n.message}" for n in formula_notices if n.code == "possible_typo"
        ]
    if not phases:
        raise references_error("The file has no usable rows.")
    if corrupt:
        # These mark the public table, in which odd-looking formulas such as CI4 are all meant.
        notices = [f"Left out {len(corrupt)} rows with corrupt energies: {', '.join(corrupt)}."]
    if suspects := [
        p.composition.as_written for p in phases.values() if public_phases.is_suspect(p)
    ]:
        notices.append(f"These suspect rows are kept out of the hull: {', '.join(suspects)}.")
    return phases, notices
