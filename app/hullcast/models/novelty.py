"""Signs that a material is far from what a model learnt from. `flags` has their effects."""

from collections.abc import Iterator, Sequence

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice
from hullcast.core.material import Material
from hullcast.models.cards import Card

_RARE_ELEMENT_SHARE = 0.0036
_RARE_SPACE_GROUP_ROWS = 20
_UNLIKELY_SPACE_GROUP = 2e-5
# Below these log-odds, a formula looks more like a random stoichiometry than a real compound.
_IMPLAUSIBLE_LOGIT = 1.5
_SMALLEST_USUAL_FRACTION = 0.005
_MOST_USUAL_ELEMENTS = 7
# Half of bulk modulus times atomic volume, for a typical solid, in eV.
ELASTIC_ENERGY = 5.0
# The logarithm of the volume over the relaxed one, at which the strain alone costs 0.025 eV/atom.
_STRAINED = (0.025 / ELASTIC_ENERGY) ** 0.5
_CLOSE_CONTACT = 0.6  # of the sum of the covalent radii

VACUUM = Notice(
    code="sparse_cell",
    message="The cell holds a vacuum, so it is a slab, a sheet or a molecule, and no bulk crystal. "
    "It is not relaxed, its energy is rough, and it gets no chance of being stable.",
)


def notices(
    card: Card,
    materials: Sequence[Material],
    plausible_logits: np.ndarray | float = np.inf,
    space_group_probabilities: np.ndarray | float = 1.0,
) -> list[list[Notice]]:
    """Each material's warnings. The last two arguments are outputs of the composition network."""
    fewest = _RARE_ELEMENT_SHARE * card.data.rows
    rare_elements = {
        z: rows
        for z in {z for material in materials for z in material.composition.numbers}
        if (rows := card.data.element_rows.get(SYMBOLS[z], 0)) < fewest
    }
    opinions = (
        np.full(len(materials), v).tolist() for v in (plausible_logits, space_group_probabilities)
    )
    return [
        [
            *_composition_signs(material.composition, rare_elements, logit),
            *_symmetry_signs(material.symmetry.space_group, card, probability),
        ]
        for material, logit, probability in zip(materials, *opinions, strict=True)
    ]


def unrelaxed_signs(log_strain: float, closest_contact: float) -> Iterator[Notice]:
    """Warns of a cell that looks unrelaxed, since `structure` learnt only from relaxed ones."""
    remedy = "Leave out `model` to have the cell relaxed."
    if abs(log_strain) > _STRAINED:
        message = (
            f"The cell looks {'stretched' if log_strain > 0 else 'squeezed'} by about "
            f"{abs(np.expm1(log_strain)):.0%} in volume, so the interval is wider and there is no "
            f"verdict. {remedy}"
        )
        yield Notice(code="strained_cell", message=message)
    if closest_contact < _CLOSE_CONTACT:
        message = (
            "Two atoms are far closer than a bond, so DFT would give a much higher energy for "
            f"this cell. Check the coordinates. {remedy}"
        )
        yield Notice(code="close_contact", message=message)


def _composition_signs(
    composition: Composition, rare_elements: dict[int, int], plausible_logit: float
) -> Iterator[Notice]:
    rare = [f"{SYMBOLS[z]} ({rare_elements[z]})" for z in composition.numbers if z in rare_elements]
    if rare:
        message = f"Few training compounds hold {' or '.join(rare)}, so the interval is wider."
        yield Notice(code="rare_element", message=message)
    if len(composition.numbers) > _MOST_USUAL_ELEMENTS:
        reason = "Almost no training compound has so many elements"
    elif min(composition.counts) < _SMALLEST_USUAL_FRACTION * sum(composition.counts):
        reason = "No training compound has so dilute an element"
    elif plausible_logit < _IMPLAUSIBLE_LOGIT:
        reason = "This stoichiometry is unlike those of the training compounds"
    else:
        return
    message = f"{reason}, so the energy may be too low and the interval is wider."
    yield Notice(code="unusual_composition", message=message)


def _symmetry_signs(group: int | None, card: Card, probability: float) -> Iterator[Notice]:
    if group is None or "space_group" not in card.descriptors:
        return
    rows = card.data.space_group_rows.get(group, 0)
    if rows < _RARE_SPACE_GROUP_ROWS:
        message = f"Space group {group} has {rows} training compounds, so the interval is wider."
        yield Notice(code="rare_space_group", message=message)
    elif probability < _UNLIKELY_SPACE_GROUP:
        message = (
            f"Compounds like this one are almost never found in space group {group}, "
            "so the energy may be too low and the interval is wider."
        )
        yield Notice(code="unlikely_space_group", message=message)
