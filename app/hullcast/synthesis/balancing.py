"""Which sets of precursors can make a target, and with which gases."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.conditions import GASES, Conditions
from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.io.formulas.grammar import count_atoms
from hullcast.thermo.simplex import lowest_mixtures

_MOST_SETS = 1_000
# These would burn in an atmosphere that supplies oxygen.
_FUELS = ("CO", "H2", "H2S")
_ORGANIC = {ATOMIC_NUMBERS[symbol] for symbol in "CHO"}
# The cost of an atom that nothing supplies, where each molecule of gas costs 1.
_UNSUPPLIED = 1e4


class Balance(NamedTuple):
    """Atoms of each, for one atom of the target."""

    precursors: dict[int, float]  # by their places in the list
    gases: dict[Composition, float]  # given off, or negative if taken up


def balances(
    target: Composition, precursors: Sequence[Composition], conditions: Conditions
) -> list[Balance]:
    """Each set that balances, perhaps in several ways.

    As little gas as possible gives the usual equation: a nitrate gives off NO2, and an ammonium
    salt NH3. Where no O2 is supplied, a reductant may take spare oxygen as CO2 and H2O, or as CO.
    """
    supplied = dict(conditions.supplied)
    has_reductant = supplied.keys() & _FUELS or any({*c.numbers} <= _ORGANIC for c in precursors)
    barred = [(), ("O2",), ("O2", "CO2")] if has_reductant else [()]
    allowed = (
        [gas for gas in (*GASES, "NO2") if gas not in names]
        for names in ([_FUELS] if "O2" in supplied else barred)
    )
    return [one for own in allowed for one in _with_least_gas(target, precursors, conditions, own)]


def _with_least_gas(
    target: Composition,
    precursors: Sequence[Composition],
    conditions: Conditions,
    molecules: Sequence[str],
) -> list[Balance]:
    """Only these `molecules` may be given off."""
    supplied = dict(conditions.supplied)
    flows = [*((gas, -1) for gas in molecules), *((gas, 1) for gas in supplied)]
    formulas = [count_atoms(gas) for gas, _ in flows]
    from_gas = {z for gas in supplied for z in count_atoms(gas)}
    elements = sorted({z for c in (target, *precursors) for z in c.numbers}.union(*formulas))

    def fractions(composition: Composition) -> Floats:
        own = dict(zip(composition.numbers, composition.fractions, strict=True))
        return np.array([own.get(z, 0.0) for z in elements])

    gases = [Composition.of(atoms, gas) for atoms, (gas, _) in zip(formulas, flows, strict=True)]
    columns = np.array(
        [
            *np.eye(len(elements)),
            *(sign * fractions(gas) for gas, (_, sign) in zip(gases, flows, strict=True)),
            *map(fractions, precursors),
        ]
    )
    first = len(elements) + len(flows)
    # A set's own precursors are free, and the others cost as much as having none.
    sets = list(_sets(target, precursors, from_gas))
    costs = np.full((len(sets), len(columns)), 2 * _UNSUPPLIED)
    costs[:, :first] = [_UNSUPPLIED] * len(elements) + [1 / sum(f.values()) for f in formulas]
    for row, members in zip(costs, sets, strict=True):
        row[[first + place for place in members]] = 0.0
    solved = lowest_mixtures(
        np.broadcast_to(columns, (len(sets), *columns.shape)),
        costs,
        np.tile(fractions(target), (len(sets), 1)),
    )
    found: dict[tuple[int, ...], Balance] = {}
    for members, shares in zip(solved.phases.tolist(), solved.shares.tolist(), strict=True):
        used = {
            column: share for column, share in sorted(zip(members, shares, strict=True)) if share
        }
        solids = {column - first: share for column, share in used.items() if column >= first}
        if solids and min(used) >= len(elements):
            places = [column - len(elements) for column in used if column < first]
            exchanged = {gases[p]: -flows[p][1] * used[p + len(elements)] for p in places}
            found.setdefault(tuple(solids), Balance(solids, exchanged))
    return list(found.values())


def _sets(
    target: Composition, precursors: Sequence[Composition], from_gas: set[int]
) -> Iterator[frozenset[int]]:
    """All the precursors, and each choice of a source for every element that no gas supplies."""
    needed = [z for z in target.numbers if z not in from_gas]
    sources = [[p for p, c in enumerate(precursors) if z in c.numbers] for z in needed]
    # The least usual sources of the best supplied elements are the first to be cut.
    while prod(map(len, sources)) > _MOST_SETS:
        max(sources, key=len).pop()
    yield frozenset(range(len(precursors)))
    yield from dict.fromkeys(map(frozenset, product(*sources)))
