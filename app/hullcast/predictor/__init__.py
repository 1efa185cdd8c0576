"""hullcast from Python. Energies are in eV/atom."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hullcast.models.registry import Registry
from hullcast.predictor.discovery_calls import DiscoveryCalls
from hullcast.runtime import open_models
from hullcast.settings import read_settings
from hullcast.thermo.own_references import ReferencesLike, read_references
from hullcast.thermo.references import References


class Predictor(DiscoveryCalls):
    """Answers from its own models and references, with no database and no cache.

    `models` is a folder that `hullcast-train` wrote, and by default the one in the settings.
    `references` is a CSV file, a DataFrame, a mapping of formulas to formation energies, a
    vasprun.xml, a folder of those, or a computed entry. A list of them may hold the file of
    computed phases too. Without any, the hull is learned.
    `same_scale` vouches for energies that differ from the expected ones.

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
        self._models = open_models(read_settings(), None if models is None else Path(models))
        self._references = read_references(references, self._models, same_scale=same_scale)

    @property
    def models(self) -> Registry:
        return self._models

    @property
    def references(self) -> References:
        return self._references
