"""Swaps elements in a structure, wholly or in part, and ranks what comes of it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple

import numpy as np
from pydantic import Field

from hullcast.core.charge import ION_CHARGES
from hullcast.core.elements import ATOMIC_NUMBERS, SITE_NAMES, SYMBOLS, VACANCY
from hullcast.core.errors import InputError, Notice, check_limit, quote
from hullcast.core.limits import SUBSTITUTED_ATOMS, SUBSTITUTIONS
from hullcast.core.material import Crystal
from hullcast.core.space_group import primitive_cell
from hullcast.discovery.bundles import WithCells
from hullcast.discovery.joint_hull import Competitor, finds_among, with_joint_hull
from hullcast.io.element_choices import read_choice
from hullcast.io.items import Item, ordered_crystal
from hullcast.io.requests import RelaxationRequest, SubstitutionOptions
from hullcast.io.structures.sites import ReadSites, Sites
from hullcast.models.registry import Registry
from hullcast.prediction.results import Failure, RelaxedStructure, Result, TableRow, raise_if_failed
from hullcast.structures.doping import Swaps, dopings, orderings, replaced
from hullcast.thermo.references import References

# Relaxes items as /relax does.
Relaxer = Callable[[Sequence[Item]], Iterable[RelaxedStructure | Failure]]


class Substituted(RelaxedStructure, Competitor):
    """A relaxed substitution. A partial one is the lowest of the orderings that were tried."""

    substitution: dict[str, str] = Field(description="For each element, what takes its place")
    fraction: float = Field(description="The share of that element's atoms that were replaced")
    mixing_energy_per_atom: float | None = Field(
        description="In eV/atom above a mixture of the host and the full substitution. Null for a "
        "full one, or where one of the three didn't relax to a crystal"
    )
    ordering_energies: list[float] = Field(
        description="Each ordering's formation energy in eV/atom, lowest first"
    )
    voltage: float | None = Field(
        description="Where Li, Na or a like ion is removed: the mean voltage in V against its "
        "metal, from the host to this fraction"
    )

    @property
    def label(self) -> str:
        return ", ".join(f"{old} → {new}" for old, new in self.substitution.items())

    def _values(self) -> TableRow:
        more = self._pick("fraction", "mixing_energy_per_atom", "voltage")
        return super()._values() | {"substitution": self.label, **more}


class Substitutions(Result, WithCells):
    host: RelaxedStructure = Field(description="The given structure, relaxed")
    results: list[Substituted] = Field(description="Most promising first")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return f"{self.host.formula}-substituted"

    @property
    def rows(self) -> list[Substituted]:
        return self.results


class _Point(NamedTuple):
    swaps: Swaps
    fraction: float
    cells: list[Crystal]


def substitute(
    models: Registry,
    references: References,
    relax: Relaxer,
    item: Item,
    options: SubstitutionOptions,
) -> Substitutions:
    """Every energy is one potential's, so that the points of a curve can be compared."""
    crystal = ordered_crystal(item)
    choices, notices = _choices(models, crystal, options)
    count = prod(map(len, choices.values())) * len(set(options.fractions))
    check_limit(count, SUBSTITUTIONS, "The request", "substitutions", "Narrow the choices.")
    points = _points(crystal, choices, options.fractions)

    request = RelaxationRequest(model=options.model, follow_soft_modes=options.follow_soft_modes)
    starts = (_at_usual_volume(models, cell, crystal, p) for p in points for cell in p.cells)
    items = [Item(request, ReadSites(Sites(c, np.ones(len(c.numbers))))) for c in starts]
    host, *ends = map(raise_if_failed, relax([Item(request, item.structure, item.source), *items]))
    results, remaining = [], iter(ends)
    for point in points:
        own = sorted(
            islice(remaining, len(point.cells)),
            key=lambda end: (not _is_minimum(end), end.formation_energy_per_atom),
        )
        if point.fraction == 1:
            full = own[0] if own else None
        if own and (point.fraction < 1 or 1 in options.fractions):
            results.append(_substituted(point, own, host, full))
    if not results:
        raise InputError("invalid_request", "The substitution changes nothing, or leaves no atom.")
    results = with_joint_hull(results, references, finds_among([host, *results]))
    return Substitutions(host=host, results=sorted(results, key=lambda r: r.rank), warnings=notices)


def _choices(
    models: Registry, crystal: Crystal, options: SubstitutionOptions
) -> tuple[dict[int, list[int]], list[Notice]]:
    card, choices, left_out = models.potential.card, {}, set()
    for symbol, typed in options.replace.items():
        if (z := ATOMIC_NUMBERS.get(symbol.strip())) not in crystal.composition.numbers:
            detail = f"{crystal.composition.formula} holds no {quote(symbol)} to replace."
            raise InputError("invalid_request", detail)
        parts = [
            p for part in ([typed] if isinstance(typed, str) else typed) for p in part.split(",")
        ]
        elements = [part for part in parts if part.strip().lower() != SITE_NAMES[VACANCY]]
        choices[z] = [VACANCY] * (len(elements) < len(parts))
        if elements or not parts:
            named, grouped = read_choice(elements)
            card.check_elements(sorted(named))
            left_out |= {other for other in grouped if not card.supports([other])}
            choices[z] += sorted(named | grouped - left_out)
    message = (
        f"No model knows {', '.join(SYMBOLS[z] for z in sorted(left_out))}, so it is left out."
    )
    return choices, [Notice(code="input_ignored", message=message)] * bool(left_out)


def _points(
    crystal: Crystal, choices: dict[int, list[int]], fractions: Sequence[float]
) -> list[_Point]:
    """Each substitution's full form comes first, since the others are measured against it."""
    cell, partial = primitive_cell(crystal), sorted({*fractions} - {1}, reverse=True)
    plans = []
    for chosen in product(*choices.values()):
        swaps = dict(zip(choices, chosen, strict=True))
        changes = {old: new for old, new in swaps.items() if old != new}
        plans.append((swaps, dopings(cell, changes, partial) if changes else []))
    # Each has at least one ordering, so most requests that are too large stop before any is built.
    atoms = sum(len(crystal.numbers) + sum(d.atoms for d in own) for _, own in plans)
    _check_atoms(atoms)
    points = []
    for swaps, own in plans:
        full = replaced(crystal, swaps)
        points.append(_Point(swaps, 1.0, [full] * bool(len(full.numbers))))
        for doping in own:
            points.append(_Point(swaps, doping.fraction, orderings(doping)))
            _check_atoms(atoms := atoms + doping.atoms * (len(points[-1].cells) - 1))
    return points


def _check_atoms(atoms: int) -> None:
    check_limit(atoms, SUBSTITUTED_ATOMS, "The request", "atoms or more", "Send it in parts.")


def _at_usual_volume(models: Registry, cell: Crystal, host: Crystal, point: _Point) -> Crystal:
    """Scales the cell to suit its new elements. A host keeps about its size when atoms leave it."""
    if VACANCY in point.swaps.values():
        return cell
    volume_of = models.types.library.atomic_volume
    return cell.scaled((volume_of(cell.numbers) / volume_of(host.numbers)) ** (1 / 3))


def _is_minimum(end: RelaxedStructure) -> bool:
    return end.relaxation.converged and all(notice.code != "fell_apart" for notice in end.warnings)


def _substituted(
    point: _Point,
    ends: Sequence[RelaxedStructure],
    host: RelaxedStructure,
    full: RelaxedStructure | None,
) -> Substituted:
    best, x = ends[0], point.fraction
    # Energies are counted for each of the host's sites, some of which may now be empty.
    vacant = [SYMBOLS[old] for old, new in point.swaps.items() if new == VACANCY]
    share = sum(host.composition[symbol] for symbol in vacant)
    change = (1 - x * share) * best.formation_energy_per_atom - host.formation_energy_per_atom
    mixing = voltage = None
    if _is_minimum(best) and _is_minimum(host):
        if x < 1 and full and _is_minimum(full):
            whole = (1 - share) * full.formation_energy_per_atom - host.formation_energy_per_atom
            mixing = round((change - x * whole) / (1 - x * share), 6)
        if len(point.swaps) == len(vacant) == 1 and (charge := ION_CHARGES.get(vacant[0])):
            voltage = round(change / (x * share * charge), 4)
    return best.recast(
        Substituted,
        substitution={SYMBOLS[old]: SITE_NAMES[new] for old, new in point.swaps.items()},
        fraction=round(x, 6),
        mixing_energy_per_atom=mixing,
        ordering_energies=[end.formation_energy_per_atom for end in ends if _is_minimum(end)],
        voltage=voltage,
    )
