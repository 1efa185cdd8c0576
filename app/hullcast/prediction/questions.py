"""Pairs a material with the models that can answer for it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, Notice
from hullcast.core.limits import NEQUIX_ATOMS, NEQUIX_BONDS, NEQUIX_DEFAULT_BONDS
from hullcast.core.material import Crystal, Material, Reading
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.features.radii import COLLAPSED_PACKING, packing
from hullcast.models import nequix_file
from hullcast.models.cards import Card
from hullcast.models.disorder import Disordered
from hullcast.models.model import EnergyModel, Model
from hullcast.models.nequix_weights import CUTOFF
from hullcast.models.networks import EnergyNetwork, HullNetwork, StructureNetwork
from hullcast.models.potential_energies import AsGiven, Relaxed, RelaxedForOwnNetwork, RelaxingModel
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import (
    ENERGY_MODEL_OF_HULL_NETWORK,
    NEQUIX_MODEL,
    POTENTIAL_MODEL,
    STRUCTURE_MODEL,
    Registry,
)
from hullcast.models.type_ranker import TypeRanker

# No crystal has so many atoms within so many Å of another. Diamond has 28.
_HEAP_ATOMS, _HEAP_RADIUS = 100, 3.0


@dataclass(frozen=True)
class Question:
    """A material, and how its answer is to be found."""

    material: Material
    # None where the models don't know an element, and the energy is given or a reference's.
    energy_model: EnergyModel | None
    hull_network: HullNetwork | None = None
    given_energy: float | None = None


def choose_models(
    models: Registry, material: Material, name: str | None, relax: bool | None
) -> tuple[EnergyModel, HullNetwork | None]:
    """What gives the energy and, where the paper's hull network is named, that network."""
    if material.orderings and relax is not False:
        ordering = Material(material.composition, crystal=material.orderings[0])
        # A model that relaxes nothing gets the composition, as where there are no orderings.
        with suppress(InputError):
            relaxing, _ = choose_models(models, ordering, name, relax)
            if isinstance(relaxing, RelaxingModel):
                return Disordered(relaxing), None
    model = _default_model(models, material) if name is None else models[name]
    if isinstance(model, TypeRanker):
        raise unsuitable(model.card, "ranks structure types, and gives no energy")
    model.card.check_elements(material.composition.numbers)
    _check_input(model.card, material)
    if isinstance(model, HullNetwork):
        return model.registry.get(ENERGY_MODEL_OF_HULL_NETWORK, EnergyNetwork), model
    if isinstance(model, PotentialModel):
        assert material.crystal
        _check_cell(model, material.crystal, is_relaxed=relax is not False)
        return with_potential(model, relax=relax is not False), None
    assert isinstance(model, EnergyNetwork)
    potential = models.get(POTENTIAL_MODEL, PotentialModel)
    if (
        isinstance(model, StructureNetwork)
        and material.crystal
        and name is None
        and relax is not False
        and potential.card.supports(material.composition.numbers)
    ):
        _check_cell(potential, material.crystal, is_relaxed=True)
        return RelaxedForOwnNetwork(potential, model), None
    return model, None


def with_potential(model: PotentialModel, *, relax: bool) -> AsGiven | Relaxed:
    """`potential` does the bulk of the work, and any other potential finishes it."""
    potential = model.registry.get(POTENTIAL_MODEL, PotentialModel)
    finisher = None if model is potential else model
    if not relax:
        return AsGiven(potential, finisher)
    structure = potential.registry.get(STRUCTURE_MODEL, StructureNetwork)
    return Relaxed(potential, finisher, structure=structure)


def relaxing_model(models: Registry, composition: Composition, name: str | None) -> RelaxingModel:
    """For the cells of a structure search, which are small enough for any potential."""
    model = _structure_model(models, fits_nequix=True) if name is None else models[name]
    potential = models.get(POTENTIAL_MODEL, PotentialModel)
    if name is not None and not isinstance(model, PotentialModel):
        raise unsuitable(model.card, "is no potential, and can't relax a cell")
    check_installed(model)
    for needed in (model, potential, models.types, model.registry.composition):
        needed.card.check_elements(composition.numbers)
    if isinstance(model, StructureNetwork):
        return RelaxedForOwnNetwork(potential, model)
    assert isinstance(model, PotentialModel)
    relaxed = with_potential(model, relax=True)
    assert isinstance(relaxed, Relaxed)
    return relaxed


def input_notices(question: Question, reading: Reading, relax: bool | None) -> list[Notice]:
    """Warnings about what was given, and how it was used."""
    if not isinstance(question.energy_model, Disordered):
        return reading.notices + _ignored_input(question, relax)
    orderings = question.material.orderings
    message = (
        f"Some sites are partly occupied, so this is the mean of {len(orderings)} random orderings "
        f"of {len(orderings[0].numbers)} atoms, each relaxed. An ordered form may lie lower, and "
        "the entropy of mixing is left out."
    )
    return [Notice(code="partial_occupancy", message=message)]


def _ignored_input(question: Question, relax: bool | None) -> list[Notice]:
    model, material = question.hull_network or question.energy_model, question.material
    if model is None:
        return []
    card = model.card
    if card.requires == "structure":
        if not (relax and isinstance(model, EnergyNetwork)):
            return []
        message = f"The model {card.name} takes the cell as given, and relaxes nothing."
        return [Notice(code="input_ignored", message=message)]
    finest = next((lv for lv in LEVELS_FINEST_FIRST if getattr(material.symmetry, lv)), None)
    unused = "structure" if material.crystal else finest
    if unused is None or unused in card.descriptors:
        return []
    message = f"The model {card.name} does not use the {unused.replace('_', ' ')} that was given."
    return [Notice(code="input_ignored", message=message)]


def _default_model(models: Registry, material: Material) -> Model:
    if material.crystal is None:
        return models.composition
    return _structure_model(models, _fits_nequix(material.crystal, NEQUIX_DEFAULT_BONDS))


def _structure_model(models: Registry, fits_nequix: bool) -> Model:
    """The most accurate that fits, with a user's own before the shipped ones."""
    names = [POTENTIAL_MODEL, STRUCTURE_MODEL]
    if models[NEQUIX_MODEL].is_installed and fits_nequix:
        names.insert(0, NEQUIX_MODEL)
    return min((models[name] for name in names), key=lambda model: model not in models.own)


def _fits_nequix(crystal: Crystal, most_bonds: int) -> bool:
    atoms = len(crystal.numbers)
    bonds = atoms * 4 / 3 * np.pi * CUTOFF**3 * atoms / crystal.volume
    return atoms <= NEQUIX_ATOMS and bonds <= most_bonds


def _check_input(card: Card, material: Material) -> None:
    symmetry = material.symmetry
    if card.requires == "structure" and material.crystal is None:
        reason = "needs a CIF or POSCAR in which every atom has a fully occupied site"
    elif card.requires not in ("formula", "structure") and not getattr(symmetry, card.requires):
        reason = f"needs a {card.requires}, or the CIF of an ordered structure"
    elif card.requires == "space_group" and symmetry.space_group not in card.data.space_group_rows:
        reason = f"has no training data for space group {symmetry.space_group}"
    else:
        return
    raise unsuitable(card, reason)


def unsuitable(card: Card, reason: str) -> InputError:
    detail = f"The model {card.name} {reason}. Leave out `model` to get one that fits."
    return InputError("unsuitable_model", detail)


def check_installed(model: Model) -> None:
    if not model.is_installed:
        detail = f"The weights of {model.card.name} are not installed. {nequix_file.REMEDY}"
        raise InputError("model_not_installed", detail)


def _check_cell(model: PotentialModel, crystal: Crystal, *, is_relaxed: bool) -> None:
    """A potential's memory goes with its bonds, so cells with far too many are refused."""
    check_installed(model)
    if model.card.name == NEQUIX_MODEL and not _fits_nequix(crystal, NEQUIX_BONDS):
        detail = (
            f"The model {NEQUIX_MODEL} takes up to {NEQUIX_ATOMS} atoms, and {NEQUIX_BONDS:,} "
            f"pairs of them within {CUTOFF:g} Å. Leave out `model` to get one that fits."
        )
        raise InputError("too_large", detail)
    if _is_heap(crystal) or (not is_relaxed and packing(crystal) > COLLAPSED_PACKING):
        detail = (
            "The atoms are far denser than in any crystal. Check that lengths are in ångströms."
        )
        raise InputError("invalid_structure", detail)


def _is_heap(crystal: Crystal) -> bool:
    atoms = len(crystal.numbers)
    if atoms <= _HEAP_ATOMS:
        return False
    # A heap holds many atoms, so a sample of them finds it.
    _, vectors = nearest_neighbours(crystal, _HEAP_ATOMS, np.arange(0, atoms, atoms // 20))
    return bool(np.linalg.norm(vectors[:, -1], axis=1).min() < _HEAP_RADIUS)
