"""The hull of one chemical system with materials added, and what their users should know."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from pymatgen.core import Element

from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.limits import DIAGRAM_ELEMENTS
from hullcast.core.material import Material
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.systems import system_name
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import evaluate
from hullcast.prediction.notices import estimate_notices, heat_notices, suspect_notices
from hullcast.prediction.plans import Plan
from hullcast.prediction.results import Product, Stability
from hullcast.reactions.kinks import mixture
from hullcast.reactions.results import Reactant, Treatment
from hullcast.thermo.hull import ON_HULL, Hull, HullPoint, Phase, formula_unit
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from pymatgen.analysis.phase_diagram import PhaseDiagram

# Between two compositions, the hull is checked for gaps at every so many parts.
_CHECKED_PARTS = 12
_WHOLE_ATOMS, _TRACE = 10_000, 0.01
_LEAST_SHARE = 1e-6
_IMPORT_THEM = "Run `hullcast references fetch`, or import the missing phases."


def at_usual_scale(material: Stability) -> Stability:
    """Rescales a tiny or vast formula unit, which an equation's decimals would lose."""
    amounts = count_atoms(material.formula)
    if min(material.composition.values()) < _LEAST_SHARE:
        detail = f"{material.formula} holds an element in a mere trace. Leave that one out."
        raise InputError("invalid_formula", detail)
    if 0.1 <= sum(amounts.values()) <= _WHOLE_ATOMS:
        return material
    reduced = Composition.of(amounts)
    scale = 10 ** max(len(str(sum(reduced.counts))) - 3, 0)
    formula = Composition(reduced.numbers, reduced.counts, scale).formula
    return material.model_copy(update={"formula": formula})


def elements_of(materials: Sequence[Stability]) -> set[int]:
    return {ATOMIC_NUMBERS[symbol] for material in materials for symbol in material.composition}


def check_system(
    references: References, system: Collection[int], conditions: Conditions | None
) -> None:
    if not references.versions:
        cause = references.fault or "Run `hullcast references fetch`."
        raise InputError("missing_references", f"This needs reference phases. {cause}")
    if missing := " or ".join(SYMBOLS[z] for z in sorted(set(system) - references.elements)):
        detail = f"The references hold nothing with {missing}. {_IMPORT_THEM}"
        raise InputError("missing_references", detail)
    check_limit(
        len(system), DIAGRAM_ELEMENTS, "The system", "elements", "Leave out the minor ones."
    )
    if conditions:
        references.gibbs.check_elements(system)


def hull_with(
    references: References,
    system: Collection[int],
    added: Sequence[Stability],
    conditions: Conditions | None,
) -> Hull:
    """The system's hull with the `added` materials, less any whose energy can't be relied on."""
    check_system(references, system, conditions)
    if foreign := " or ".join(SYMBOLS[z] for z in sorted(elements_of(added) - set(system))):
        raise InputError("invalid_system", f"A candidate holds {foreign}, and the system does not.")
    found = Hull(_added_phases(references, added, conditions))
    return references.hull_at(conditions).extended(found, [tuple(sorted(system))])


def phase_diagram(
    references: References,
    system: Collection[int],
    added: Sequence[Stability],
    conditions: Conditions | None,
) -> "PhaseDiagram":
    """An entry's `attribute` has its formula, and the source of its energy."""
    from pymatgen.analysis import phase_diagram as pmg  # slow to import

    hull = hull_with(references, system, added, conditions)
    exchanged = {z for gas in hull.reservoirs for z in gas.composition.numbers}
    known = references.hull_at(conditions).phases_in({*system, *exchanged})
    entries = []
    for phase in (*known, *_added_phases(references, added, conditions)):
        unit = formula_unit(formula := phase.composition.as_written)
        attribute = {"formula": formula, "energy_source": phase.source}
        entries.append(pmg.PDEntry(unit, phase.energy * unit.num_atoms, None, attribute))
    if not exchanged:
        return pmg.PhaseDiagram(entries)
    if exchanged.issuperset(system):
        raise InputError("invalid_system", "The atmosphere supplies every element of the system.")
    points = hull.at([Composition.of({z: 1}) for z in exchanged])
    potentials = {Element.from_Z(z): at.energy for z, at in zip(exchanged, points, strict=True)}
    return pmg.GrandPotentialPhaseDiagram(entries, potentials)


def least_distance(
    material: Stability, references: References, hull: Hull, conditions: Conditions | None
) -> float:
    """In eV/atom above this hull, at the low end of any interval of its formation energy."""
    if conditions is None:
        return (material.hull_distance_interval or [material.hull_distance])[0]
    return _above(material, references, hull, conditions)[0] - material.phase.half_width


def as_reactant(
    material: Stability, references: References, hull: Hull, conditions: Conditions | None
) -> tuple[Reactant, list[Notice]]:
    """How the hull treats a material that was added to it, and what the caller should know."""
    above, point = _above(material, references, hull, conditions)
    treatment: Treatment = "added_to_hull" if material.hull_distance < -ON_HULL else "on_hull"
    if above > ON_HULL or not material.is_usable:
        treatment = "moved_to_hull"
    notices = [
        Notice(code=notice.code, message=f"{material.formula}: {notice.message}")
        for notice in material.warnings
        if notice.code not in ("suspect_reference", "estimated_phase", "equilibrium_only")
    ]
    if not material.is_usable:
        message = (
            f"The energy of {material.formula} can't be relied on, and was not used. It behaves "
            "as the hull's own phases there would."
        )
        notices.append(Notice(code="input_ignored", message=message))
    elif treatment == "moved_to_hull":
        parts = " + ".join(product.formula for product in Product.all_of(point))
        message = (
            f"{material.formula} lies {above:.3f} eV/atom above the hull. It was moved down to the "
            f"hull, so it behaves as {parts} would, and the energy of its own decay is left out."
        )
        if any(phase in hull.reservoirs for phase, _ in point.products):
            message = (
                f"In this atmosphere {material.formula} turns into {parts} by itself, which gains "
                f"{above:.3f} eV/atom. The reactions are those of what is left."
            )
        notices.append(Notice(code="above_hull", message=message))
    # An element's lowest polymorph lies at zero by definition.
    is_element = len(material.composition) == 1 and material.basis == "formula"
    is_predicted = material.energy_source == "predicted" and not is_element
    if material.is_usable and material.hull_distance_interval and is_predicted:
        low, high = material.hull_distance_interval
        message = (
            f"The energy of {material.formula} is predicted, with a hull distance of {low:.3f} to "
            f"{high:.3f} eV/atom. The answer is for the middle of that."
        )
        notices.append(Notice(code="predicted_energy", message=message))
    return material.recast(Reactant, treatment=treatment), notices


def check_line(
    models: Registry,
    references: References,
    ends: tuple[Composition, Composition],
    kinks: Sequence[HullPoint],
    conditions: Conditions | None,
) -> Iterator[Notice]:
    """Checks the hull between two compositions: refuses a gap, and warns of doubtful phases."""
    shares = np.linspace(0, 1, _CHECKED_PARTS + 1).tolist()
    points = [[(ends[0], share), (ends[1], 1 - share)] for share in shares]
    points += ([(p.composition, share) for p, share in at.products if share > 0] for at in kinks)
    compositions = list(dict.fromkeys(_with_whole_counts(mixture(parts)) for parts in points))
    model, system = models.composition, tuple(sorted({z for c in compositions for z in c.numbers}))
    on_hull = references.hull.at(compositions)
    table = evaluate(
        list(map(Material, compositions)),
        Plan(model, model if model.card.supports(system) else None),
        references,
        np.array([point.energy for point in on_hull]),
    )
    if gaps := list(compress(compositions, ~table.distances.uses_references)):
        where = system_name(min((composition.numbers for composition in gaps), key=len))
        detail = f"The references seem to lack stable phases of {where}. {_IMPORT_THEM}"
        raise InputError("missing_references", detail)
    if table.hulls.has_gap.any():
        message = "The references are few, and no model can check them for gaps here."
        yield Notice(code="reference_gap", message=message)
    if not references.is_amended:
        suspects = (phase for c in compositions for phase in references.suspects_at(c))
        yield from suspect_notices(list(dict.fromkeys(suspects)))
    # Rounding a composition brings in traces of other phases.
    met = (
        p for at in (kinks if conditions else on_hull) for p, share in at.products if share > _TRACE
    )
    measured = references.gibbs.anchors if conditions else ()
    estimates = [phase for phase in dict.fromkeys(met) if phase.source == "estimated"]
    yield from estimate_notices([phase for phase in estimates if phase.composition not in measured])
    if conditions:
        yield from heat_notices(references)


def _added_phases(
    references: References, added: Sequence[Stability], conditions: Conditions | None
) -> list[Phase]:
    usable = (material for material in map(at_usual_scale, added) if material.is_usable)
    return references.heated([_phase(m) for m in usable if not _is_held(m, references)], conditions)


def _above(
    material: Stability, references: References, hull: Hull, conditions: Conditions | None
) -> tuple[float, HullPoint]:
    (phase,) = references.heated([_phase(material)], conditions)
    (point,) = hull.at([phase.composition])
    return phase.energy - point.energy, point


def _is_held(material: Stability, references: References) -> bool:
    """Whether it is one of the hull's own phases."""
    own = references.hull.phase_of(material.phase.composition)
    if own is None or material.energy_source not in ("reference", "computed"):
        return False
    return abs(own.formation_energy - material.formation_energy_per_atom) <= ON_HULL


def _phase(material: Stability) -> Phase:
    """At 0 K."""
    composition, energy, source, half_width, *_ = material.phase
    # An element below zero would move the scale of all other energies.
    energy = max(energy, 0.0) if len(composition.numbers) == 1 else energy
    return Phase(composition, energy, source, half_width)


def _with_whole_counts(point: Composition) -> Composition:
    counts = (round(_WHOLE_ATOMS * fraction) for fraction in point.fractions)
    return Composition.of({z: n for z, n in zip(point.numbers, counts, strict=True) if n})
