"""The hull of one chemical system as a pymatgen `PhaseDiagram`, with materials added."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pymatgen.core

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.limits import DIAGRAM_ELEMENTS
from hullcast.core.material import Material
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.systems import system_name
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import evaluate
from hullcast.prediction.notices import estimate_notices, suspect_notices
from hullcast.prediction.plans import Plan
from hullcast.prediction.results import Product, Stability
from hullcast.reactions.equations import Term
from hullcast.reactions.results import Reactant, Treatment
from hullcast.thermo.hull import ESTIMATED, ON_HULL, Phase, formula_unit
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from pymatgen.analysis.phase_diagram import PhaseDiagram

# Between two compositions, the hull is checked for gaps at every so many parts.
_CHECKED_PARTS = 12
_WHOLE_ATOMS, _TRACE = 10_000, 0.01
_LEAST_SHARE = 1e-6
_IMPORT_THEM = "Run `hullcast references fetch`, or import the missing phases."


def at_usual_scale(material: Stability) -> Stability:
    """Rescales a tiny or vast formula unit, which pymatgen's absolute tolerances would lose."""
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


def phase_diagram(
    references: References, system: Collection[int], added: Sequence[Stability] = ()
) -> "PhaseDiagram":
    """The system's hull with the `added` materials, less any whose energy can't be relied on."""
    if not references.versions:
        cause = references.fault or "Run `hullcast references fetch`."
        raise InputError("missing_references", f"This needs reference phases. {cause}")
    if missing := " or ".join(SYMBOLS[z] for z in sorted(set(system) - references.elements)):
        detail = f"The references hold nothing with {missing}. {_IMPORT_THEM}"
        raise InputError("missing_references", detail)
    check_limit(
        len(system), DIAGRAM_ELEMENTS, "The system", "elements", "Leave out the minor ones."
    )
    if foreign := " or ".join(SYMBOLS[z] for z in sorted(elements_of(added) - set(system))):
        raise InputError("invalid_system", f"A candidate holds {foreign}, and the system does not.")
    phases = (
        Phase(Composition.of(count_atoms(m.formula), m.formula), _energy(m), m.energy_source)
        for m in map(at_usual_scale, added)
        if m.is_usable and not _is_held(m, references)
    )
    return references.hull.phase_diagram(system, phases)


def as_reactant(material: Stability, diagram: "PhaseDiagram") -> tuple[Reactant, list[Notice]]:
    """How the diagram treats a material that was added to it, and what the caller should know."""
    unit = formula_unit(material.formula)
    above = _energy(material) - diagram.get_hull_energy_per_atom(unit)
    treatment: Treatment = "added_to_hull" if material.hull_distance < -ON_HULL else "on_hull"
    if above > ON_HULL or not material.is_usable:
        treatment = "moved_to_hull"
    notices = [
        Notice(code=notice.code, message=f"{material.formula}: {notice.message}")
        for notice in material.warnings
        if notice.code not in ("suspect_reference", "estimated_phase")
    ]
    if not material.is_usable:
        message = (
            f"The energy of {material.formula} can't be relied on, and was not used. It behaves "
            "as the hull's own phases there would."
        )
        notices.append(Notice(code="input_ignored", message=message))
    elif treatment == "moved_to_hull":
        parts = " + ".join(product.formula for product in products(diagram, unit))
        message = (
            f"{material.formula} lies {above:.3f} eV/atom above the hull. It was moved down to the "
            f"hull, so it behaves as {parts} would, and the energy of its own decay is left out."
        )
        notices.append(Notice(code="above_hull", message=message))
    # An element's lowest polymorph lies at zero by definition.
    is_element = len(material.composition) == 1 and material.basis == "formula"
    if material.is_usable and material.hull_distance_interval and not is_element:
        low, high = material.hull_distance_interval
        message = (
            f"The energy of {material.formula} is predicted, with a hull distance of {low:.3f} to "
            f"{high:.3f} eV/atom. The answer is for the middle of that."
        )
        notices.append(Notice(code="predicted_energy", message=message))
    return material.recast(Reactant, treatment=treatment), notices


def products(diagram: "PhaseDiagram", mixture: pymatgen.core.Composition) -> list[Product]:
    shares = sorted(diagram.get_decomposition(mixture).items(), key=lambda item: -item[1])
    return [
        Product(
            formula=entry.attribute["formula"],  # type: ignore[attr-defined]
            fraction=round(float(share), 9),
            formation_energy_per_atom=round(entry.energy_per_atom, 9),
            estimated=entry.attribute["energy_source"] in ESTIMATED,  # type: ignore[attr-defined]
        )
        for entry, share in shares
    ]


def terms(made: Sequence[Product], atoms: float) -> list[Term]:
    """The formula units of each product that hold this many atoms in all."""
    return [(p.formula, atoms * p.fraction / formula_unit(p.formula).num_atoms) for p in made]


def check_line(
    models: Registry,
    references: References,
    ends: tuple[pymatgen.core.Composition, pymatgen.core.Composition],
    kinks: Sequence[pymatgen.core.Composition],
) -> Iterator[Notice]:
    """Checks the hull between two compositions: refuses a gap, and warns of doubtful phases."""
    first, second = (end.fractional_composition for end in ends)
    shares = np.linspace(0, 1, _CHECKED_PARTS + 1).tolist()
    points = [first * share + second * (1 - share) for share in shares] + list(kinks)
    compositions = list(dict.fromkeys(map(_with_whole_counts, points)))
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
    # Rounding a kink's composition brings in traces of other phases.
    met = (phase for point in on_hull for phase, share in point.products if share > _TRACE)
    yield from estimate_notices([phase for phase in dict.fromkeys(met) if phase.is_estimated])


def _is_held(material: Stability, references: References) -> bool:
    """Whether it is one of the hull's own phases."""
    own = references.hull.phase_of(Composition.of(count_atoms(material.formula)))
    if own is None or material.energy_source not in ("reference", "computed"):
        return False
    return abs(own.formation_energy - material.formation_energy_per_atom) <= ON_HULL


def _energy(material: Stability) -> float:
    energy = material.formation_energy_per_atom
    # An element below zero would move the scale of all other energies.
    return max(energy, 0.0) if len(material.composition) == 1 else energy


def _with_whole_counts(point: pymatgen.core.Composition) -> Composition:
    counts = {e.Z: round(_WHOLE_ATOMS * point.get_atomic_fraction(e)) for e in point.elements}
    return Composition.of({z: count for z, count in counts.items() if count})
