"""hullcast's potentials as ASE calculators."""

from collections.abc import Sequence
from typing import ClassVar

from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress

from hullcast.core.errors import InputError
from hullcast.features.frames import frame_of
from hullcast.io.structures.objects import crystal_of_atoms
from hullcast.models.elemental_energies import ELEMENTAL_ENERGIES
from hullcast.models.potentials import PotentialModel


class PotentialCalculator(Calculator):
    """Gives uncorrected PBE(+U) total energies in eV, forces in eV/Å and stress in eV/Å³."""

    implemented_properties: ClassVar = ["energy", "free_energy", "forces", "stress"]  # type: ignore[misc]

    def __init__(self, potential: PotentialModel) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._potential = potential

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)  # type: ignore[no-untyped-call]
        assert self.atoms is not None
        if not self.atoms.pbc.all() or not self.atoms.cell.volume:
            detail = "The potential knows periodic crystals only. Give a cell, and set pbc=True."
            raise InputError("invalid_structure", detail)
        crystal = crystal_of_atoms(self.atoms)
        self._potential.card.check_elements(crystal.composition.numbers)
        (response,) = self._potential.respond([frame_of(crystal, self._potential.cutoff)])
        energy = response.energy + float(ELEMENTAL_ENERGIES[crystal.numbers].sum())
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": response.centre_forces,
            "stress": full_3x3_to_voigt_6_stress(response.virial / crystal.volume),  # type: ignore[no-untyped-call]
        }
