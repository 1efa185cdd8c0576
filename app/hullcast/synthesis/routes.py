"""The routes from some precursors to a target, best first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.conditions import HOTTEST, Conditions
from hullcast.core.interruption import checkpoint
from hullcast.prediction.results import Stability, interval
from hullcast.reactions.equations import atoms_in, balanced
from hullcast.synthesis.balancing import Balance, balances
from hullcast.synthesis.pathways import Pathway, Pathways
from hullcast.synthesis.results import Route
from hullcast.thermo.hull import ON_HULL, Hull, Phase, combined_half_width, formula_unit
from hullcast.thermo.measured import TEMPERATURES
from hullcast.thermo.references import References

# Phases with their atoms for each of the target's, which are negative for what is used up.
Terms = list[tuple[Phase, float]]

_MOST_COMPETING = 6
# In eV/atom. Driving forces are graded in steps of this, since finer differences are noise.
_TIE = 0.02
# Few laboratories would heat these, or set them free, where there is another way.
_HARSH = {"HF", "HCl", "F2", "Cl2", "H2S", "SO2", "Br", "I", "Li", "Na", "K", "Rb", "Cs"}
# In eV/atom: how far below the hull a target is put, so that it can form.
_JUST_BELOW = 1e-5


class _Trial(NamedTuple):
    balance: Balance
    energy: float
    pathway: Pathway
    is_last_resort: bool

    @property
    def rank(self) -> tuple[object, ...]:
        """Where the driving forces tie, fewer and more usual precursors win."""
        left, places = self.pathway.last_step_energy, self.balance.precursors
        grade = math.inf if left is None else math.trunc(left / _TIE)
        return self.is_last_resort, grade, len(places), sum(places)


def routes_to(
    references: References,
    target: Stability,
    precursors: Sequence[Stability],
    conditions: Conditions,
    limit: int,
) -> list[Route]:
    cold = [material.phase for material in (target, *precursors)]
    compositions = [phase.composition for phase in cold[1:]]
    if not (found := balances(cold[0].composition, compositions, conditions)):
        return []
    used = sorted({place for balance in found for place in balance.precursors})
    cold += (
        Phase(gas, 0.0) for gas in dict.fromkeys(g for balance in found for g in balance.gases)
    )
    table = references.gibbs.table([p.composition for p in cold], np.array([p[1] for p in cold]))

    def phases_at(temperature: float) -> dict[Composition, Phase]:
        columns = (
            column.tolist() for column in table.at(conditions._replace(temperature=temperature))
        )
        return {phase.composition: phase for phase in map(Phase.heated, cold, *columns)}

    def terms(balance: Balance, phases: dict[Composition, Phase]) -> Terms:
        solids = ((compositions[place], -atoms) for place, atoms in balance.precursors.items())
        return [
            (phases[c], n) for c, n in ((cold[0].composition, 1.0), *balance.gases.items(), *solids)
        ]

    phases = phases_at(conditions.temperature)
    system = {z for place in used for z in compositions[place].numbers}
    pathways = _pathways(references.hull_at(conditions), phases[cold[0].composition], system)
    # Of a set's equations, the one that gains most is taken to happen.
    found.sort(key=lambda balance: -round(_energy(terms(balance, phases)), 6))
    trials = []
    for balance in {tuple(balance.precursors): balance for balance in found}.values():
        checkpoint()
        amounts = {compositions[place]: atoms for place, atoms in balance.precursors.items()}
        energy = _energy(terms(balance, phases))
        is_harsh = any(c.as_written in _HARSH for c in (*amounts, *balance.gases))
        is_uphill = energy > target.energy_above_hull + ON_HULL
        trials.append(_Trial(balance, energy, pathways.of(amounts, energy), is_harsh or is_uphill))
    grid = list(map(phases_at, TEMPERATURES.tolist()))
    return [
        _route(trial, terms(trial.balance, phases), [terms(trial.balance, own) for own in grid])
        for trial in sorted(trials, key=lambda trial: trial.rank)[:limit]
    ]


def onset(energies: Floats) -> float | None:
    """In K, where energies at the `TEMPERATURES` first fall to 0.

    >>> onset((1160 - TEMPERATURES) / 1000), onset(-1.0 * TEMPERATURES)
    (1160.0, 300.0)
    """
    if not (is_downhill := energies <= 0).any():
        return None
    last = int(is_downhill.argmax())
    step = [last, max(last - 1, 0)]
    return round(float(np.interp(0, energies[step], TEMPERATURES[step])), 0)


def _pathways(hull: Hull, target: Phase, system: set[int]) -> Pathways:
    (point,) = hull.at([target.composition])
    lowered = target._replace(gibbs_energy=min(target.energy, point.energy - _JUST_BELOW))
    elements = tuple(sorted({*system, *target.composition.numbers}))
    return Pathways(hull.extended(Hull([lowered]), [elements]), target)


def _energy(terms: Terms) -> float:
    return sum(phase.energy * atoms for phase, atoms in terms)


def _route(trial: _Trial, terms: Terms, at_each_temperature: Sequence[Terms]) -> Route:
    count = len(trial.balance.precursors)
    made, solids = terms[:-count], terms[-count:]
    used = [(name := p.composition.as_written, -atoms / atoms_in(name)) for p, atoms in solids]
    target = terms[0][0].composition.as_written
    gram = atoms_in(target) / _molar_mass(target)
    energies = np.array(list(map(_energy, at_each_temperature)))
    errors = np.array(list(map(combined_half_width, at_each_temperature)))
    earliest, latest = onset(energies - errors), onset(energies + errors)
    left, competing = trial.pathway
    return Route(
        precursors=[formula for formula, _ in used],
        equation=balanced(used, made, whole=True),
        reaction_energy=round(trial.energy, 6),
        reaction_energy_interval=interval(trial.energy, combined_half_width(terms)),
        last_step_energy=left and round(left, 4) + 0.0,
        onset_temperature=onset(energies),
        onset_temperature_interval=earliest and (earliest, latest or HOTTEST),
        competing=[solid.as_written for solid in competing[:_MOST_COMPETING]],
        masses={formula: round(units * _molar_mass(formula) * gram, 6) for formula, units in used},
    )


def _molar_mass(formula: str) -> float:
    return float(formula_unit(formula).weight)
