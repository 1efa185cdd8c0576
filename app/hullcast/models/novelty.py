"""Signs that a material is far from what a model learnt from. Each widens its interval."""

from collections.abc import Iterator, Sequence

import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice
from hullcast.core.material import Material
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Card

_RARE_ELEMENT_SHARE = 0.0036
_RARE_SPACE_GROUP_ROWS = 20
_UNLIKELY_SPACE_GROUP = 2e-5
# Below the odds of a real compound in training, so likelier to be a random stoichiometry.
_IMPLAUSIBLE_LOGIT = 1.5
_SMALLEST_USUAL_FRACTION = 0.005
_MOST_USUAL_ELEMENTS = 7
_STRAINED = 0.1  # logarithm of the volume over the relaxed volume
_CLOSE_CONTACT = 0.6  # of the sum of the covalent radii
_SPARSE_VOLUME = 150.0  # Å³ for each atom

_WIDENING_PER_SIGN = 1.5
# Half of bulk modulus times atomic volume, for a typical solid, in eV.
_ELASTIC_ENERGY = 5.0


def novelty_notices(
    card: Card, materials: Sequence[Material], outputs: Tensors
) -> list[list[Notice]]:
    fewest = _RARE_ELEMENT_SHARE * card.data.rows
    rare_elements = {
        z: rows
        for z in {z for material in materials for z in material.composition.numbers}
        if (rows := card.data.element_rows.get(SYMBOLS[z], 0)) < fewest
    }
    return [
        [
            *_composition_signs(material, rare_elements, outputs, row),
            *_symmetry_signs(material, card, outputs, row),
            *_structure_signs(material, outputs, row),
        ]
        for row, material in enumerate(materials)
    ]


def widening(notices: Sequence[Sequence[Notice]]) -> np.ndarray:
    """The factor by which each interval grows."""
    return np.array([_WIDENING_PER_SIGN ** len(signs) for signs in notices])


def strain_energy(outputs: Tensors) -> np.ndarray | float:
    """About how far DFT on the cell as given would lie above DFT on the relaxed cell."""
    return _ELASTIC_ENERGY * outputs["log_strain"] ** 2 if "log_strain" in outputs else 0.0


def _composition_signs(
    material: Material, rare_elements: dict[int, int], outputs: Tensors, row: int
) -> Iterator[Notice]:
    composition = material.composition
    rare = [f"{SYMBOLS[z]} ({rare_elements[z]})" for z in composition.numbers if z in rare_elements]
    if rare:
        message = f"Few training compounds hold {' or '.join(rare)}, so the interval is wider."
        yield Notice(code="rare_element", message=message)
    if len(composition.numbers) > _MOST_USUAL_ELEMENTS:
        reason = "Almost no training compound has so many elements"
    elif min(composition.counts) < _SMALLEST_USUAL_FRACTION * sum(composition.counts):
        reason = "No training compound has so dilute an element"
    elif "plausible_logit" in outputs and outputs["plausible_logit"][row] < _IMPLAUSIBLE_LOGIT:
        reason = "This stoichiometry is unlike those of the training compounds"
    else:
        return
    message = f"{reason}, so the energy may be too low and the interval is wider."
    yield Notice(code="unusual_composition", message=message)


def _symmetry_signs(material: Material, card: Card, outputs: Tensors, row: int) -> Iterator[Notice]:
    group = material.symmetry.space_group
    if group is None or "space_group" not in card.descriptors:
        return
    rows = card.data.space_group_rows.get(group, 0)
    if rows < _RARE_SPACE_GROUP_ROWS:
        message = f"Space group {group} has {rows} training compounds, so the interval is wider."
        yield Notice(code="rare_space_group", message=message)
    elif (
        "space_group_probability" in outputs
        and outputs["space_group_probability"][row] < _UNLIKELY_SPACE_GROUP
    ):
        message = (
            f"Compounds like this one are almost never found in space group {group}, "
            "so the energy may be too low and the interval is wider."
        )
        yield Notice(code="unlikely_space_group", message=message)


def _structure_signs(material: Material, outputs: Tensors, row: int) -> Iterator[Notice]:
    if material.crystal is None:
        return
    volume = material.crystal.volume / len(material.crystal.numbers)
    if volume > _SPARSE_VOLUME:
        message = (
            f"The cell has {volume:.0f} Å³ for each atom. The models know bulk crystals, not "
            "molecules or slabs in a vacuum, so the interval is wider."
        )
        yield Notice(code="sparse_cell", message=message)
    if "log_strain" in outputs and abs(strain := outputs["log_strain"][row]) > _STRAINED:
        message = (
            f"The cell looks {'stretched' if strain > 0 else 'squeezed'} by about "
            f"{abs(np.expm1(strain)):.0%} in volume. The energy is an estimate for the relaxed "
            "crystal and its interval is wider. Relax the structure first."
        )
        yield Notice(code="strained_cell", message=message)
    if "closest_contact" in outputs and outputs["closest_contact"][row] < _CLOSE_CONTACT:
        message = (
            "Two atoms are far closer than a bond, so DFT would give a much higher energy for "
            "this cell. Check the coordinates, and relax the structure."
        )
        yield Notice(code="close_contact", message=message)
