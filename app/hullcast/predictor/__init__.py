"""hullcast from Python. Energies are in eV/atom."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from hullcast.io.objects import MaterialLike, as_list, system_of
from hullcast.io.requests import ScreenRequest, conditions_of, request_from
from hullcast.io.systems import read_system
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import POTENTIAL_MODEL
from hullcast.operations.catalogue import Operations
from hullcast.operations.reactions import stability_of
from hullcast.prediction.plans import check_installed, unsuitable
from hullcast.prediction.results import Stability
from hullcast.reactions.reactants import phase_diagram
from hullcast.runtime import open_models
from hullcast.settings import read_settings
from hullcast.thermo.own_references import ReferencesLike, read_references
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from ase.calculators.calculator import Calculator
    from pymatgen.analysis.phase_diagram import PhaseDiagram


class Predictor(Operations):
    """Has every call but the jobs, with its own models and references, and no database or cache.

    Args:
        models: A folder that `hullcast-train` wrote. By default, the one in the settings.
        references: A CSV file, a DataFrame, a mapping of formulas to formation energies in
            eV/atom, a vasprun.xml, a folder of those, or a computed entry. A list of them may hold
            the files of computed phases and of measured Gibbs energies. Without any, the hull is
            learned.
        same_scale: Vouches for energies that differ from the expected ones.

    >>> predictor = Predictor(references={"MgO": -3.05})
    >>> answer = predictor.predict_ehull("Mg2O", formation_energy_per_atom=-1.9)
    >>> round(answer.hull_distance, 3), [phase.formula for phase in answer.decomposition]
    (0.133, ['MgO', 'Mg'])
    """

    def __init__(
        self,
        models: str | PathLike[str] | None = None,
        references: "ReferencesLike | Sequence[ReferencesLike] | None" = None,
        *,
        same_scale: bool = False,
    ) -> None:
        settings = read_settings()
        self.models = open_models(settings, None if models is None else Path(models))
        self.references = read_references(references, self.models, same_scale=same_scale)
        self.cores = settings.cores

    def hull_references(self) -> References:
        return self.references

    def phase_diagram(
        self,
        system: str | Iterable[object],
        candidates: "Iterable[MaterialLike | Stability] | MaterialLike | Stability" = (),
        *,
        temperature: float | str | None = None,
        atmosphere: str | dict[str, float] | None = None,
    ) -> "PhaseDiagram":
        """Give a system's reference phases and any candidates as pymatgen's `PhaseDiagram`.

        Its energies are formation energies in eV, or Gibbs energies at a temperature. Each entry's
        `attribute` has its `formula` and its `energy_source`.

        Args:
            system: 2 to 6 elements, such as Mn-Ni-O.
            candidates: Materials to add, or earlier answers for them.
            temperature: In kelvin, from 300 to 2000.
            atmosphere: One that supplies a gas gives a `GrandPotentialPhaseDiagram`.

        >>> import hullcast
        >>> own = {"formula": "MgO2", "formation_energy_per_atom": -2.1}
        >>> diagram = hullcast.Predictor(references={"MgO": -3.05}).phase_diagram("Mg-O", [own])
        >>> sorted(entry.name for entry in diagram.stable_entries)
        ['Mg', 'MgO', 'MgO2', 'O2']
        """
        request = request_from(ScreenRequest, locals(), system=system_of(system))
        numbers, conditions = read_system(request.system), conditions_of(request)
        listed = [candidates] if isinstance(candidates, Stability) else as_list(candidates)
        answers = [stability_of(self, material, conditions) for material in listed]
        return phase_diagram(self.hull_references(), numbers, answers, conditions)

    def calculator(self, model: str = POTENTIAL_MODEL) -> "Calculator":
        """Give a potential as an ASE calculator, with uncorrected PBE(+U) total energies in eV.

        Args:
            model: The potential's name.

        >>> import hullcast
        >>> from ase.build import bulk
        >>> silicon = bulk("Si")
        >>> silicon.calc = hullcast.calculator()
        >>> round(silicon.get_potential_energy() / 2, 1)
        -5.4
        """
        from hullcast.models.calculator import PotentialCalculator  # ASE is slow to import

        if not isinstance(potential := self.models[model], PotentialModel):
            raise unsuitable(potential.card, "is no potential, and gives no forces")
        check_installed(potential)
        return PotentialCalculator(potential)
