"""Named network inputs, and the featurizer behind each."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import element_lists
from hullcast.core.material import Crystal, Material
from hullcast.core.symmetry import CLASS_COUNTS, SymmetryLevel
from hullcast.features.composition import element_fractions, symmetry_classes
from hullcast.features.graph import crystal_graph, join_graphs
from hullcast.features.magpie import magpie
from hullcast.features.orbital_field import orbital_field_matrices

Tensors = dict[str, NDArray[Any]]
Featurizer = Callable[[Sequence[Material]], Tensors]


def featurize(descriptors: Iterable[str], materials: Sequence[Material]) -> Tensors:
    """The input tensors of a network that takes these descriptors."""
    tensors: Tensors = {}
    for descriptor in descriptors:
        tensors |= _FEATURIZERS[descriptor](materials)
    return tensors


def crystals_of(materials: Sequence[Material]) -> list[Crystal]:
    crystals = [material.crystal for material in materials if material.crystal is not None]
    if len(crystals) < len(materials):
        raise ValueError("this descriptor needs a crystal structure for every material")
    return crystals


def _element_lists(materials: Sequence[Material]) -> Tensors:
    numbers, fractions = element_lists([material.composition for material in materials])
    return {"elements": numbers, "fractions": fractions.astype(np.float32)}


def _symmetry(level: SymmetryLevel) -> Featurizer:
    return lambda ms: {level: symmetry_classes([m.symmetry for m in ms], level)}


_FEATURIZERS: dict[str, Featurizer] = {
    "element_fractions": lambda ms: {
        "element_fractions": element_fractions([m.composition for m in ms])
    },
    "element_lists": _element_lists,
    "magpie": lambda ms: {"magpie": magpie([m.composition for m in ms]).astype(np.float32)},
    "ofm": lambda ms: {"ofm": orbital_field_matrices(crystals_of(ms))},
    "graph": lambda ms: join_graphs([crystal_graph(crystal) for crystal in crystals_of(ms)]),
    **{level: _symmetry(level) for level in CLASS_COUNTS},
}
