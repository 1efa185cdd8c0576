"""VASP's inputs for a run that lands on the hull's energy scale."""

import bz2
import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from monty.serialization import loadfn
from pymatgen.core import Structure

from hullcast.core.errors import InputError
from hullcast.core.quiet import quietly

# The public table's. The Materials Project has since moved to Yb_3.
_OWN_POTCARS = {"Yb": "Yb_2"}


class Potcar(NamedTuple):
    name: str
    date: str
    valence: float  # electrons


def vasp_inputs(poscar: str) -> dict[str, str]:
    """INCAR, KPOINTS and POTCAR.spec by name, from pymatgen's `MPRelaxSet`, to go with a POSCAR."""
    from pymatgen.io.vasp.sets import MPRelaxSet  # slow to import

    with quietly():
        structure = Structure.from_str(poscar, fmt="poscar")
        if lacking := sorted({*structure.symbol_set} - {*_relax_set()["POTCAR"]}):
            raise InputError("unsupported_element", f"The hull has no POTCAR for {lacking[0]}.")
        inputs = MPRelaxSet(structure, sort_structure=False, user_potcar_settings=_OWN_POTCARS)
        return {
            "INCAR": str(inputs.incar),
            "KPOINTS": str(inputs.kpoints),
            "POTCAR.spec": "\n".join([*inputs.potcar_symbols, ""]),
        }


@cache
def hull_potcars() -> dict[str, Potcar]:
    """By element, from the release that pymatgen calls `PBE`, which came before 5.2."""
    path = files("pymatgen.io.vasp") / "potcar-summary-stats.json.bz2"
    # Each file is listed under its title, which ends in its date.
    potcars = {
        file["symbol"]: Potcar(file["symbol"], title[-len("06Sep2000") :], file["ZVAL"])
        for title, alike in json.loads(bz2.decompress(path.read_bytes()))["PBE"].items()
        for file in alike
    }
    names = {**_relax_set()["POTCAR"], **_OWN_POTCARS}
    return {element: potcars[name] for element, name in names.items()}


def hubbard_values(elements: set[str]) -> dict[str, float]:
    """U less J in eV, by metal, in a compound of these elements. Oxides and fluorides have them."""
    by_anion = _relax_set()["INCAR"]["LDAUU"]
    return next((by_anion[anion] for anion in ("F", "O") if anion in elements), {})


@cache
def _relax_set() -> Any:
    return loadfn(str(files("pymatgen.io.vasp") / "MPRelaxSet.yaml"))
