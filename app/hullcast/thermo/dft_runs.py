"""Formation energies from VASP's runs and pymatgen's computed entries, on the hull's own scale."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pymatgen.core

from hullcast.core.batch import CrystalBatch
from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, quote
from hullcast.core.quiet import quietly
from hullcast.io.formulas.reader import read_formula
from hullcast.io.structures.deferred import Calculation
from hullcast.io.structures.json_formats import pymatgen_structure
from hullcast.io.structures.objects import StructureObject
from hullcast.models.elemental_energies import HULL_ELEMENTAL_ENERGIES
from hullcast.thermo.energy_scale import check_energy
from hullcast.thermo.hull import Phase
from hullcast.thermo.mp2020 import formula_correction, mp2020_corrections
from hullcast.thermo.run_convergence import convergence_faults
from hullcast.thermo.run_settings import Settings, potcar_element, setting_faults

# pymatgen's names for the run types of PBE, with or without U. The last part is for IVDW = 0.
_PBE = re.compile(r"(?i)(GGA|PBE)([+_]U)?(\+vdW-no-correction)?")


class _Result(NamedTuple):
    total_energy: float  # eV, for `amounts`
    amounts: pymatgen.core.Composition
    structure: pymatgen.core.Structure | None
    oxide_type: str | None = None


def phase_of(calculation: Calculation | Path) -> Phase:
    """Raises `InputError`, with the reason, for a result that is not on the scale."""
    try:
        with quietly():
            result = _entry(calculation) if isinstance(calculation, Mapping) else _run(calculation)
        return _corrected(*result)
    except InputError:
        raise
    except Exception:  # on a damaged file, pymatgen raises errors of every kind
        raise _refusal("It is incomplete or damaged, as when a run is killed") from None


def _corrected(
    total: float,
    amounts: pymatgen.core.Composition,
    structure: pymatgen.core.Structure | None,
    oxide_type: str | None,
) -> Phase:
    total -= sum(count * HULL_ELEMENTAL_ENERGIES[element.Z] for element, count in amounts.items())
    if not math.isfinite(total):
        raise _refusal("Its energy is no number")
    composition, _ = read_formula(amounts.get_integer_formula_and_factor()[0])
    if structure and (sites := StructureObject(structure).read()).is_plain:
        (correction,) = mp2020_corrections(CrystalBatch.of([sites.atoms]))
    else:
        correction = formula_correction(composition, oxide_type)
    energy = round(float(total / amounts.num_atoms + correction), 6)
    check_energy(phase := Phase(Composition(composition.numbers, composition.counts), energy))
    return phase


def _run(source: str | Path) -> _Result:
    from pymatgen.io.vasp.outputs import Vasprun  # slow to import

    if isinstance(source, str):
        with TemporaryDirectory() as folder:
            (path := Path(folder, "vasprun.xml")).write_text(source, "latin-1", "replace")
            return _run(path)
    run = Vasprun(source, parse_dos=False, parse_eigen=False, parse_potcar_file=False)
    settings, amounts = Settings(run.parameters, run.incar), run.final_structure.composition
    faults = setting_faults(settings, run.potcar_symbols, amounts.get_el_amt_dict())
    _refuse_any([*faults, *convergence_faults(run, settings)])
    return _Result(float(run.final_energy), amounts, run.final_structure)


def _entry(fields: Mapping[str, Any]) -> _Result:
    """From its uncorrected energy. pymatgen's own decoder would import any module that is named."""
    data = fields.get("data") or {}
    given = {**data, **(fields.get("parameters") or {})}
    if not given.get("run_type"):
        raise _refusal("It doesn't say how it was computed. Give `run_type` in its `parameters`")
    amounts = pymatgen.core.Composition(fields["composition"]).element_composition
    structure = pymatgen_structure(fields["structure"]) if fields.get("structure") else None
    # A normalized entry keeps its cell, and has the energy of fewer atoms.
    cell = structure.composition.element_composition if structure else amounts
    if not cell.fractional_composition.almost_equals(amounts.fractional_composition, rtol=1e-3):
        raise _refusal("Its composition is not that of its structure. Make the entry again")
    titles = [spec["titel"] for spec in given.get("potcar_spec") or ()]
    titles = titles or given.get("potcar_symbols") or []
    hubbards = [(given.get("hubbards") or {}).get(potcar_element(title), 0) for title in titles]
    tags = (given.get(name) or {} for name in ("parameters", "incar"))
    settings = Settings({"LDAU": any(hubbards), "LDAUU": hubbards}, given, *tags)
    faults = list(setting_faults(settings, titles, cell.get_el_amt_dict()))
    if not _PBE.fullmatch(given["run_type"]):
        faults.insert(0, f"It used {quote(given['run_type'])}. Run it again with PBE or PBE+U")
    if not all(settings.get(f"CONVERGED{part}", 1) for part in ("", "_IONIC", "_ELECTRONIC")):
        faults.append("It has not converged. Run it on until it does")
    _refuse_any(faults)
    return _Result(float(fields["energy"]), amounts, structure, data.get("oxide_type"))


def _refuse_any(faults: Iterable[str]) -> None:
    if reasons := ". ".join(dict.fromkeys(faults)):
        raise _refusal(reasons)


def _refusal(reason: str) -> InputError:
    return InputError("invalid_references", f"{reason}.")
