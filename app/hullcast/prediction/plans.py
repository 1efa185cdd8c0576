"""Chooses the models that answer for a material, and refuses what they can't take."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.elements import WITH_STAND_INS
from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.limits import NEQUIX_ATOMS, NEQUIX_BONDS, SOFT_MODE_ATOMS
from hullcast.core.material import Crystal, Material, Reading
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.space_group import primitive_cell
from hullcast.core.symmetry import LEVELS_FINEST_FIRST
from hullcast.features.radii import COLLAPSED_PACKING, packing
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.models import nequix_file
from hullcast.models.cards import Basis, Card
from hullcast.models.model import Model
from hullcast.models.nequix_weights import CUTOFF
from hullcast.models.networks import CompositionNetwork, EnergyNetwork, HullNetwork
from hullcast.models.potentials import NequixPotential, PotentialModel
from hullcast.models.registry import (
    COMPOSITION_MODEL,
    ENERGY_MODEL_OF_HULL_NETWORK,
    POTENTIAL_MODEL,
    STRUCTURE_MODEL,
    Registry,
)
from hullcast.models.type_ranker import TypeRanker
from hullcast.relaxation.soft_modes import FULL_WORK

# No crystal has so many atoms within so many Å of another. Diamond has 28.
_CROWD_ATOMS, _CROWD_RADIUS = 100, 3.0
_FREED = Notice(
    code="constraints_ignored",
    message="The atoms that were fixed have been freed, since the answer is for the fully relaxed "
    "crystal. To keep constraints, use `hullcast.calculator` with one of ASE's optimisers.",
)
_NO_MODES = Notice(
    code="input_ignored", message="Only an ordered structure has soft modes to follow."
)
_NO_SEARCH = Notice(
    code="input_ignored", message="Only a formula with no energy of your own gets a search."
)


@dataclass(frozen=True)
class Plan:
    """The models and options that answer for a material."""

    # Gives the learned hull.
    hull_model: CompositionNetwork
    # Gives the energy. None where no model knows an element, and the energy is given or DFT's.
    model: EnergyNetwork | PotentialModel | None = None
    # Relaxes the cells first. Another potential as the `model` then takes the last steps.
    relaxer: PotentialModel | None = None
    # Whoever names the paper's hull network wants its answer, references or not.
    hull_network: HullNetwork | None = None
    # Whoever names a model wants a prediction, even where DFT has the answer.
    prefers_dft: bool = True
    # The budget for each cell's soft modes, in atoms for the potential to evaluate. 0 skips them.
    soft_mode_work: int = 0
    # For a formula that is to get a structure search: the plan for the cells that it finds.
    search: "Plan | None" = None
    # The temperature and atmosphere of the hull. None means 0 K.
    conditions: Conditions | None = None

    @classmethod
    def of(cls, model: Model, *, relax: bool = True) -> "Plan":
        """The plan that uses this model, with those that it was calibrated beside."""
        hull_model = model.peers.get(COMPOSITION_MODEL, CompositionNetwork)
        if isinstance(model, HullNetwork):
            network = model.peers.get(ENERGY_MODEL_OF_HULL_NETWORK, EnergyNetwork)
            return cls(hull_model, network, hull_network=model)
        assert isinstance(model, EnergyNetwork | PotentialModel)
        relaxes = relax and isinstance(model, PotentialModel)
        relaxer = model.peers.get(POTENTIAL_MODEL, PotentialModel) if relaxes else None
        return cls(hull_model, model, relaxer)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the answers could."""
        parts = (getattr(self, name) for name in self.__dataclass_fields__)
        return " ".join(p.fingerprint if isinstance(p, Model | Plan) else repr(p) for p in parts)

    def basis_of(self, material: Material) -> Basis:
        """The most detailed part of the material that this plan uses."""
        if self.relaxer and material.orderings:
            return "disordered"
        if isinstance(self.model, PotentialModel):
            return "structure"
        return self.model.basis_of(material) if self.model else "formula"


def choose_plan(models: Registry, material: Material, request: MaterialRequest) -> Plan:
    name, relax = request.model, request.relax
    cells = material.cells if relax is not False else (material.crystal,)
    cell = cells[0] if cells else None
    model = models[name] if name is not None else _default_model(models, cell)
    if isinstance(model, TypeRanker):
        raise unsuitable(model.card, "ranks structure types, and gives no energy")
    composition, relaxer = material.composition, models.potential
    model.card.check_elements(composition.numbers, composition)
    plan = Plan.of(model, relax=relax is not False)
    if name is not None:
        plan = replace(plan, prefers_dft=False)
    elif cell and relax is not False and relaxer.card.supports(composition.numbers):
        plan = replace(plan, relaxer=relaxer)  # also for a user's own `structure`
    if not (plan.relaxer and cell):
        _check_input(model.card, material)
    if cell and (plan.relaxer or isinstance(model, PotentialModel)):
        _check_cell(model, cell, is_relaxed=bool(plan.relaxer))
    if request.follow_soft_modes and material.crystal:
        _check_soft_modes(plan, material.crystal)
        plan = replace(plan, soft_mode_work=FULL_WORK)
    return plan


def search_plan(models: Registry, composition: Composition, name: str | None) -> Plan:
    """The plan for the cells that a search builds, which are small enough for any potential."""
    model = _structure_model(models) if name is None else models[name]
    if name is not None and not isinstance(model, PotentialModel):
        raise unsuitable(model.card, "is no potential, and can't relax a cell")
    check_installed(model)
    plan = Plan.of(model)
    plan = replace(plan, relaxer=plan.relaxer or models.potential, prefers_dft=name is None)
    for needed in (model, models.potential):
        needed.card.check_elements(composition.numbers, composition)
    for needed in (models.types, plan.hull_model):
        check_stand_ins(needed.card, composition)
    return plan


def check_stand_ins(card: Card, composition: Composition) -> None:
    """Refuses elements that a helper model lacks, unless a similar one stands in, as Ca for Yb."""
    if not card.supports(composition.numbers):
        card.check_elements(WITH_STAND_INS[list(composition.numbers)].tolist(), composition)


def input_notices(plan: Plan, reading: Reading, request: MaterialRequest) -> list[Notice]:
    """Warnings about what was given, and how it was used."""
    unused = [_FREED] * bool(plan.relaxer and reading.has_fixed_atoms)
    if request.follow_soft_modes and not (plan.soft_mode_work or plan.search):
        unused.append(_NO_MODES)
    if isinstance(request, StabilityRequest) and request.search and not plan.search:
        unused.append(_NO_SEARCH)
    if plan.basis_of(reading.material) != "disordered":
        return reading.notices + _ignored_input(plan, reading.material, request.relax) + unused
    orderings = reading.material.orderings
    message = (
        f"Some sites are partly occupied, so this is the mean of {len(orderings)} random orderings "
        f"of {len(orderings[0].numbers)} atoms, each relaxed. An ordered form may lie lower, and "
        "the entropy of mixing is left out of the verdict."
    )
    return [Notice(code="partial_occupancy", message=message), *unused]


def unsuitable(card: Card, reason: str) -> InputError:
    detail = f"The model {card.name} {reason}. Leave out `model` to get one that fits."
    return InputError("unsuitable_model", detail)


def check_installed(model: Model) -> None:
    if not model.is_installed:
        detail = f"The weights of {model.card.name} are not installed. {nequix_file.REMEDY}"
        raise InputError("model_not_installed", detail)


def _ignored_input(plan: Plan, material: Material, relax: bool | None) -> list[Notice]:
    if (model := plan.hull_network or plan.model) is None:
        return []
    card = model.card
    if card.requires == "structure":
        if plan.relaxer or not relax:
            return []
        message = f"The model {card.name} takes the cell as given, and relaxes nothing."
        return [Notice(code="input_ignored", message=message)]
    finest = next((lv for lv in LEVELS_FINEST_FIRST if getattr(material.symmetry, lv)), None)
    unused = "structure" if material.crystal else finest
    if unused is None or unused in card.descriptors:
        return []
    message = f"The model {card.name} does not use the {unused.replace('_', ' ')} that was given."
    return [Notice(code="input_ignored", message=message)]


def _default_model(models: Registry, cell: Crystal | None) -> Model:
    return _structure_model(models) if cell else models.composition


def _structure_model(models: Registry) -> Model:
    """The default model for a cell. A user's own comes before the shipped ones."""
    choices = models[POTENTIAL_MODEL], models[STRUCTURE_MODEL]
    return min(choices, key=lambda model: model not in models.own)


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


def _check_cell(model: Model, crystal: Crystal, *, is_relaxed: bool) -> None:
    """A potential's memory goes with its bonds, so cells with far too many are refused."""
    check_installed(model)
    atoms = len(crystal.numbers)
    bonds = atoms * 4 / 3 * np.pi * CUTOFF**3 * atoms / crystal.volume
    if isinstance(model, NequixPotential) and (atoms > NEQUIX_ATOMS or bonds > NEQUIX_BONDS):
        detail = (
            f"The model {model.card.name} takes up to {NEQUIX_ATOMS} atoms, and {NEQUIX_BONDS:,} "
            f"pairs of them within {CUTOFF:g} Å. Leave out `model` to get one that fits."
        )
        raise InputError("too_large", detail)
    if _is_overcrowded(crystal) or (not is_relaxed and packing(crystal) > COLLAPSED_PACKING):
        detail = (
            "The atoms are far denser than in any crystal. Check that lengths are in ångströms."
        )
        raise InputError("invalid_structure", detail)


def _check_soft_modes(plan: Plan, crystal: Crystal) -> None:
    if not plan.relaxer:
        detail = "Soft modes are followed from a relaxed cell. Leave out `relax` and `model`."
        raise InputError("invalid_request", detail)
    if len(crystal.numbers) > SOFT_MODE_ATOMS:
        atoms, remedy = len(primitive_cell(crystal).numbers), "Leave out `follow_soft_modes`."
        check_limit(atoms, SOFT_MODE_ATOMS, "The primitive cell", "atoms", remedy)


def _is_overcrowded(crystal: Crystal) -> bool:
    atoms = len(crystal.numbers)
    if atoms <= _CROWD_ATOMS:
        return False
    # A crowded spot holds many atoms, so a sample of them finds it.
    _, vectors = nearest_neighbours(crystal, _CROWD_ATOMS, np.arange(0, atoms, atoms // 20))
    return bool(np.linalg.norm(vectors[:, -1], axis=1).min() < _CROWD_RADIUS)
