"""hullcast's potentials as ASE calculators."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress

from hullcast.core.batch import CrystalBatch
from hullcast.core.errors import InputError
from hullcast.core.limits import CLOSEST_SITES
from hullcast.core.material import Crystal
from hullcast.core.neighbours import pairs_within
from hullcast.core.space_group import without_symmetry
from hullcast.io.structures.objects import crystal_of_atoms
from hullcast.io.structures.sites import in_reduced_cell
from hullcast.models.elemental_energies import ELEMENTAL_ENERGIES
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import Registry
from hullcast.models.sessions import Device


class PotentialCalculator(Calculator):
    """Gives uncorrected PBE(+U) total energies in eV, forces in eV/Å and stress in eV/Å³."""

    implemented_properties: ClassVar = ["energy", "free_energy", "forces", "stress"]  # type: ignore[misc]

    def __init__(self, potential: PotentialModel) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._potential = potential

    def __getstate__(self) -> dict[str, Any]:
        """A session can't be copied or pickled, so a copy finds its model by its folder."""
        model, where = self._potential, self._potential.inference
        return vars(self) | {"_potential": (model.network.parent, where.device, where.data_dir)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _potential=_potential_in(*state["_potential"]))

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)  # type: ignore[no-untyped-call]
        assert self.atoms is not None
        crystal = self._checked(self.atoms)
        response = self._potential.respond(CrystalBatch.of([without_symmetry(crystal)]))
        count = len(crystal.numbers)
        energy = float(count * response.energies[0] + ELEMENTAL_ENERGIES[crystal.numbers].sum())
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": response.forces,
            "stress": full_3x3_to_voigt_6_stress(response.virials[0] * count / crystal.volume),
        }

    def _checked(self, atoms: Atoms) -> Crystal:
        """In its reduced cell, where the neighbours are quick to find."""
        if not len(atoms) or not atoms.pbc.all() or not atoms.cell.volume:
            detail = "The potential knows periodic crystals only. Give a cell, and set pbc=True."
            raise InputError("invalid_structure", detail)
        self._potential.card.check_elements(set(atoms.numbers.tolist()))
        crystal = in_reduced_cell(crystal_of_atoms(atoms))
        for first, second, distance in zip(
            *pairs_within(crystal, CLOSEST_SITES - 1e-6), strict=True
        ):
            detail = (
                f"The atoms {first} and {second} are {distance:.2f} Å apart, and the least allowed "
                f"is {CLOSEST_SITES} Å."
            )
            raise InputError("invalid_structure", detail)
        return crystal


@cache
def _potential_in(folder: Path, device: Device, data_dir: Path | None) -> PotentialModel:
    return Registry(folder.parent, device, data_dir).get(folder.name, PotentialModel)
