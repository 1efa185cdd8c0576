"""The service's calls, from Python. They take the fields of its requests and return its results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from hullcast.runtime import open_engine
from hullcast.services.answers import only
from hullcast.services.entries import Entry, material_entries, path_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest, ScreenRequest, StabilityRequest, validated
from hullcast.services.results import Failure, FormationEnergy, Screen, Stability
from hullcast.services.screen import screen_system
from hullcast.services.stability import predict_stabilities

# A formula, the fields of a request, or the path of a CIF, POSCAR or CSV file.
Item = str | Mapping[str, Any] | PathLike[str]

_engine = cache(open_engine)


def predict_formation_energy(formula: str | None = None, **fields: Any) -> FormationEnergy:
    """Raises `InputError` for input that can't be used.

    >>> predict_formation_energy("Fe2O3", space_group="R-3c").basis
    'symmetry'
    """
    return only(predict_formation_energy_batch([{"formula": formula, **fields}]))


def predict_ehull(formula: str | None = None, **fields: Any) -> Stability:
    """Raises `InputError` for input that can't be used.

    >>> predict_ehull("MnNiO2", formation_energy_per_atom=-1.55).energy_source
    'given'
    """
    return only(predict_ehull_batch([{"formula": formula, **fields}]))


def predict_formation_energy_batch(materials: Iterable[Item]) -> list[FormationEnergy | Failure]:
    """In order, with a `Failure` in place of a bad item. A file may give many results."""
    return predict_formation_energies(_engine(), _entries(materials, MaterialRequest))


def predict_ehull_batch(materials: Iterable[Item]) -> list[Stability | Failure]:
    """In order, with a `Failure` in place of a bad item. A file may give many results."""
    return predict_stabilities(_engine(), _entries(materials, StabilityRequest))


def screen(system: str | Sequence[str], **options: Any) -> Screen:
    """Raises `InputError` for input that can't be used.

    >>> screen("Mn-Ni-O", limit=5).evaluated
    439
    """
    fields = {"system": system if isinstance(system, str) else list(system), **options}
    engine = _engine()
    return screen_system(
        engine.models, engine.references.current(), validated(ScreenRequest, fields)
    )


def _entries(materials: Iterable[Item], kind: type[MaterialRequest]) -> Iterator[Entry]:
    # A bare string would be read letter by letter, and "CO" as carbon and oxygen.
    for material in [materials] if isinstance(materials, str | Mapping | PathLike) else materials:
        if isinstance(material, PathLike):
            yield from path_entries(Path(material), kind)
        else:
            yield from material_entries([material], kind)
