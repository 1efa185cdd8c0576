"""VASP's inputs for a run that lands on the hull's energy scale."""

from functools import cache
from importlib.resources import files

from monty.serialization import loadfn
from pymatgen.core import Structure

from hullcast.core.quiet import quietly

# The public table's. The Materials Project has since moved to Yb_3.
_OWN_POTCARS = {"Yb": "Yb_2"}


def vasp_inputs(poscar: str) -> dict[str, str]:
    """INCAR, KPOINTS and POTCAR.spec by name, from pymatgen's `MPRelaxSet`, to go with a POSCAR."""
    from pymatgen.io.vasp.sets import MPRelaxSet  # slow to import

    with quietly():
        structure = Structure.from_str(poscar, fmt="poscar")
        inputs = MPRelaxSet(structure, sort_structure=False, user_potcar_settings=_OWN_POTCARS)
        return {
            "INCAR": str(inputs.incar),
            "KPOINTS": str(inputs.kpoints),
            "POTCAR.spec": "\n".join([*inputs.potcar_symbols, ""]),
        }


@cache
def potcar_names() -> dict[str, str]:
    """By element."""
    settings = loadfn(str(files("pymatgen.io.vasp") / "MPRelaxSet.yaml"))
    return {**settings["POTCAR"], **_OWN_POTCARS}
