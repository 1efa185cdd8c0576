"""Reads a request's entries, and pairs each material with a model that can answer for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.limits import REQUEST_ATOMS
from hullcast.core.material import Material, Reading
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.io.formulas.reader import read_formula
from hullcast.io.structures.sites import ListedStructure, examine
from hullcast.io.symmetry_names import read_symmetry
from hullcast.models.cards import Card
from hullcast.models.registry import COMPOSITION_MODEL, STRUCTURE_MODEL, Model, Registry
from hullcast.models.stability import model_roles
from hullcast.services.entries import Entry, check_material_count
from hullcast.services.requests import MaterialRequest, StabilityRequest


@dataclass(frozen=True)
class Query:
    reading: Reading
    model: Model
    given_energy: float | None = None

    @property
    def material(self) -> Material:
        return self.reading.material


def within_limits(entries: Iterable[Entry]) -> list[Entry]:
    """The entries, once the request is known to be small enough. The cheaper counts come first."""
    accepted = []
    listed_atoms = 0
    for entry in entries:
        accepted.append(entry)
        check_material_count(len(accepted))
        listed_atoms += entry.structure.listed_atoms if entry.structure else 0
        _check_atom_count(listed_atoms)
    cell_atoms = 0
    for position, entry in enumerate(accepted):
        try:
            cell_atoms += entry.structure.cell_atoms if entry.structure else 0
        except InputError as error:
            accepted[position] = replace(entry, request=error)
        _check_atom_count(cell_atoms)
    return accepted


def read_query(models: Registry, entry: Entry) -> Query | InputError:
    request = entry.request
    if isinstance(request, InputError):
        return request
    try:
        reading = _read(request, entry.structure)
        default = STRUCTURE_MODEL if reading.material.crystal else COMPOSITION_MODEL
        model = models[default if request.model is None else request.model]
        check_elements(model.card, reading.material.composition.numbers)
        is_stability = isinstance(request, StabilityRequest)
        if is_stability:
            # A user's model may know elements that the models behind its hull do not.
            for helper in (model_roles(model)[0], model.registry[COMPOSITION_MODEL]):
                check_elements(helper.card, reading.material.composition.numbers)
        _check_fit(model.card, reading, is_stability)
    except InputError as error:
        return error
    if unused := _unused_input(model.card, reading.material):
        reading = replace(reading, notices=reading.notices + unused)
    return Query(reading, model, getattr(request, "formation_energy_per_atom", None))


def check_elements(card: Card, numbers: Sequence[int]) -> None:
    reasons = [
        f"{'too little' if symbol in card.data.element_rows else 'no'} training data for {symbol}"
        for symbol in (SYMBOLS[z] for z in numbers)
        if symbol not in card.supported_elements
    ]
    if reasons:
        detail = f"There is {' and '.join(reasons)}. /models lists the supported elements."
        raise InputError("unsupported_element", detail)


def _check_atom_count(atoms: int) -> None:
    check_limit(atoms, REQUEST_ATOMS, "The request", "atoms or more", "Send it in parts.")


def _read(request: MaterialRequest, structure: ListedStructure | None) -> Reading:
    if structure:
        return examine(structure.read())
    composition, notices = read_formula(request.formula or "")
    symmetry = read_symmetry(request.space_group, request.point_group, request.crystal_system)
    return Reading(Material(composition, symmetry), symmetry.space_group, notices)


def _check_fit(card: Card, reading: Reading, is_stability: bool) -> None:
    material = reading.material
    if card.predicts == "hull_distance" and not is_stability:
        reason = "predicts the energy above the hull, not formation energies. Use /predict/ehull"
    elif card.requires == "structure" and material.crystal is None:
        reason = "needs a CIF or POSCAR in which every atom has a fully occupied site"
    elif card.requires not in ("formula", "structure") and not getattr(
        material.symmetry, card.requires
    ):
        reason = f"needs a {card.requires}, or the CIF of an ordered structure"
    elif card.requires == "space_group" and reading.space_group not in card.data.space_group_rows:
        reason = f"has no training data for space group {reading.space_group}"
    else:
        return
    detail = f"The model {card.name} {reason}. Leave out `model` to get one that fits."
    raise InputError("unsuitable_model", detail)


def _unused_input(card: Card, material: Material) -> list[Notice]:
    if card.requires == "structure":
        return []
    finest = next(
        (level for level in LEVELS_FINEST_FIRST if getattr(material.symmetry, level)), None
    )
    unused = "structure" if material.crystal else finest
    if unused is None or unused in card.descriptors:
        return []
    message = f"The model {card.name} does not use the {unused.replace('_', ' ')} that was given."
    return [Notice(code="input_ignored", message=message)]
