"""The range of one element's chemical potential in which a compound survives."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from hullcast.core.charge import ION_CHARGES, highest_state
from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, Notice
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.systems import read_element
from hullcast.models.registry import Registry
from hullcast.prediction.results import (
    Interval,
    Product,
    Stability,
    StatedConditions,
    Version,
    interval,
)
from hullcast.reactions import reactants
from hullcast.reactions.equations import atoms_in, balanced
from hullcast.reactions.kinks import Line, corners
from hullcast.reactions.results import Isotherm, PhaseField, Step, Window
from hullcast.thermo.hull import Hull, HullPoint, Phase, combined_half_width
from hullcast.thermo.measured import TEMPERATURES
from hullcast.thermo.open_hull import OpenHull
from hullcast.thermo.references import References

OXYGEN = ATOMIC_NUMBERS["O"]
# In bar. At a temperature, an oxygen window starts where a high-pressure furnace ends.
MOST_OXYGEN = 100.0

# In eV. No compound holds on to an element this far below its own chemical potential.
_DEEPEST = 30.0
# In eV/atom. Few compounds further above the hull have ever been made.
METASTABLE_LIMIT = 0.1
_NO_WINDOW = Notice(
    code="above_hull",
    message=f"Over {METASTABLE_LIMIT} eV/atom above the hull, it is unlikely to survive at any "
    "chemical potential, so it gets no window. The steps show what it would turn into.",
)


def stability_window(
    models: Registry,
    references: References,
    material: Stability,
    symbol: str,
    conditions: Conditions | None = None,
) -> Window:
    number, material = read_element(symbol), reactants.at_usual_scale(material)
    element, amounts = SYMBOLS[number], count_atoms(material.formula)
    if not (host := {z: amount for z, amount in amounts.items() if z != number}):
        raise InputError("invalid_request", f"The material needs an element other than {element}.")
    system = {*amounts, number}
    steps = steps_of(references, material, number, conditions)
    ends = Composition.of({number: 1}), Composition.of(host)
    met = [stage.point for stage in steps.stages]
    line_notices = list(reactants.check_line(models, references, ends, met, conditions))
    # What it would turn into by itself, whatever the atmosphere does to it.
    closed = conditions and Conditions(conditions.temperature)
    hull = reactants.hull_with(references, system, [material], closed)
    reactant, notices = reactants.as_reactant(material, references, hull, closed)
    window, held = steps.window, steps.held
    if not material.is_usable:
        window = None
    elif reactants.least_distance(material, references, hull, closed) > METASTABLE_LIMIT:
        window, notices = None, [*notices, _NO_WINDOW]
    elif uptake := max((abs(step.uptake) for step in held), default=0.0):
        message = (
            f"Within the window it gains or loses up to {uptake:.2g} {element}, which is no more "
            "than the rounding of its formula."
        )
        notices.append(Notice(code="rounded_formula", message=message))
    if window and number not in amounts:
        message = (
            f"It holds no {element} to lose, so the window has no upper end. That doesn't mean "
            "that it can't be oxidised: ask against an element that it holds."
        )
        notices.append(Notice(code="open_window", message=message))
    heated_oxygen = conditions if number == OXYGEN else None
    charge, volts = ION_CHARGES.get(element), None
    if window and charge:
        volts = round(window[0] / charge, 6), window[1] and round(window[1] / charge, 6)
    return Window(
        formula=material.formula,
        element=element,
        window=window,
        window_intervals=window and conditions and steps.window_intervals,
        oxygen_range=window and heated_oxygen and in_bar(window, heated_oxygen),
        oxygen_map=heated_oxygen and oxygen_map(references, material, heated_oxygen),
        voltage_window=volts,
        ion_charge=charge,
        steps=steps.steps,
        material=reactant,
        conditions=StatedConditions.of(conditions),
        reference_sets=Version.of_sets(references.versions),
        warnings=notices + line_notices,
    )


class _Stage(NamedTuple):
    """The hull over one range of the chemical potential, for each atom of the material."""

    point: HullPoint  # without the element itself
    uptake: float
    is_attacked: bool  # whether it also exchanges another gas with the atmosphere


class Steps(NamedTuple):
    steps: list[Step]
    stages: list[_Stage]
    held: list[Step]  # in which the material neither gains nor loses anything

    @property
    def window(self) -> tuple[float, float | None] | None:
        return (self.held[0].range[0], self.held[-1].range[1]) if self.held else None

    @property
    def window_intervals(self) -> tuple[Interval | None, Interval | None]:
        after = self.steps[self.steps.index(self.held[-1]) + 1 :]
        return self.held[0].start_interval, after[0].start_interval if after else None


def steps_of(
    references: References, material: Stability, number: int, conditions: Conditions | None
) -> Steps:
    """What the material turns into, from the pure element's chemical potential downwards."""
    composition, atoms = material.phase.composition, atoms_in(material.formula)
    hull = reactants.hull_with(references, {*composition.numbers, number}, [material], conditions)
    pure = Composition.of({number: 1}, SYMBOLS[number])
    gases = _other_gases(hull, pure)
    own = None if conditions else hull.phase_of(pure)
    top, start = own.energy if own else 0.0, 0.0
    if conditions and number == OXYGEN:
        start = -conditions.energy_at(MOST_OXYGEN) / 2

    def stage_at(depth: float) -> _Stage:
        (point,) = OpenHull(hull, [*gases, Phase(pure, top - depth)]).at([composition])
        others = [pair for pair in point.products if pair[0].composition != pure]
        uptake = sum(share for _, share in others) - 1
        return _Stage(point._replace(products=others), uptake, any(p in gases for p, _ in others))

    def tangent_at(depth: float) -> Line:
        point, uptake, _ = stage_at(depth)
        return depth * uptake - point.energy, -uptake

    edges = [round(x, 6) + 0.0 for x in (start, *corners(tangent_at, start, _DEEPEST), _DEEPEST)]
    spans = [(low, high) for low, high in pairwise(edges) if low < high]
    stages = [stage_at((low + high) / 2) for low, high in spans]
    steps = []
    for place, ((low, high), (point, uptake, _)) in enumerate(zip(spans, stages, strict=True)):
        span = low, None if high == _DEEPEST else high
        made = [
            (phase, share * atoms) for phase, share in (*point.products, (Phase(pure, 0), -uptake))
        ]
        steps.append(
            Step(
                range=span,
                oxygen_range=in_bar(span, conditions) if conditions and number == OXYGEN else None,
                start_interval=_start_interval(low, *stages[place - 1 : place + 1])
                if conditions and place
                else None,
                uptake=round(uptake * atoms, 6) + 0.0,
                equation=balanced([(material.formula, 1.0)], made, whole=False),
                products=Product.all_of(point),
            )
        )
    rounding = _rounding(material.formula)
    pairs = zip(steps, stages, strict=True)
    held = [step for step, stage in pairs if abs(step.uptake) <= rounding and not stage.is_attacked]
    return Steps(steps, stages, held)


def oxygen_steps(
    references: References, material: Stability, conditions: Conditions
) -> tuple[Steps, Conditions]:
    """In a closed vessel, unless only the atmosphere's other gases give it a window."""
    closed = Conditions(conditions.temperature)
    alone = steps_of(references, material, OXYGEN, closed)
    with suppress(InputError):  # from an atmosphere that fixes the oxygen by other gases
        if (
            not alone.window
            and (steps := steps_of(references, material, OXYGEN, conditions)).window
        ):
            return steps, conditions
    return alone, closed


def oxygen_map(
    references: References, material: Stability, conditions: Conditions
) -> list[Isotherm]:
    isotherms = []
    for kelvin in TEMPERATURES.tolist():
        steps, _, held = steps_of(
            references, material, OXYGEN, conditions._replace(temperature=kelvin)
        )
        fields = [
            PhaseField(
                oxygen_range=step.oxygen_range,
                uptake=step.uptake,
                phases=sorted(product.formula for product in step.products),
                holds=step in held,
            )
            for step in steps
        ]
        isotherms.append(Isotherm(temperature=kelvin, fields=fields))
    return isotherms


def in_bar(span: tuple[float, float | None], conditions: Conditions) -> Interval:
    """From a range in eV below oxygen's chemical potential to its pressures, from low to high."""
    high, low = (0.0 if end is None else conditions.pressure_at(-2 * end) for end in span)
    return float(f"{low:.3g}"), float(f"{high:.3g}")


def _other_gases(hull: Hull, pure: Composition) -> Sequence[Phase]:
    """The atmosphere's gases, which keep their pressures while the element's own is varied."""
    gases = [phase for phase in hull.reservoirs if phase.composition != pure]
    if len(gases) == len(hull.reservoirs) and any(pure.numbers[0] in g[0].numbers for g in gases):
        detail = (
            f"This atmosphere fixes the chemical potential of {pure}. Leave it out, or give inert."
        )
        raise InputError("invalid_request", detail)
    return gases


def _start_interval(start: float, before: _Stage, after: _Stage) -> Interval:
    change = [*after.point.products, *((phase, -share) for phase, share in before.point.products)]
    return interval(start, combined_half_width(change) / abs(after.uptake - before.uptake))


def _rounding(formula: str) -> float:
    """The most atoms that a formula may gain or lose only because its decimals were rounded."""
    decimals = {z: amount for z, amount in count_atoms(formula).items() if amount % 1}
    # An amount such as 0.5 or 0.25 is meant exactly, and one with a third place is that exact.
    return sum(
        0.005 * highest_state(z) * (1 if amount * 100 % 1 == 0 else 0.1)
        for z, amount in decimals.items()
        if amount * 8 % 1
    )
