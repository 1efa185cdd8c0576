"""The range of one element's chemical potential in which a compound survives."""

import pymatgen.core

from hullcast.core.charge import ION_CHARGES, highest_state
from hullcast.core.errors import InputError, Notice
from hullcast.core.quiet import quietly
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.systems import read_element
from hullcast.models.registry import Registry
from hullcast.prediction.results import Stability, Version
from hullcast.reactions import diagrams
from hullcast.reactions.equations import equation
from hullcast.reactions.results import Step, Window
from hullcast.thermo.hull import formula_unit
from hullcast.thermo.references import References

# In eV/atom. Few compounds further above the hull have ever been made.
_METASTABLE_LIMIT = 0.1
_NO_WINDOW = Notice(
    code="above_hull",
    message=f"Over {_METASTABLE_LIMIT} eV/atom above the hull, it is unlikely to survive at any "
    "chemical potential, so it gets no window. The steps show what it would turn into.",
)


def stability_window(
    models: Registry, references: References, material: Stability, symbol: str
) -> Window:
    number, material = read_element(symbol), diagrams.at_usual_scale(material)
    element, unit = pymatgen.core.Element.from_Z(number), formula_unit(material.formula)
    pure = pymatgen.core.Composition({element: 1})
    if not (host := unit - pure * unit[element]).elements:
        raise InputError("invalid_request", f"The material needs an element other than {element}.")
    diagram = diagrams.phase_diagram(
        references, diagrams.elements_of([material]) | {number}, [material]
    )
    with quietly():
        profile = diagram.get_element_profile(element, unit)
    own_potential = diagram.el_refs[element].energy_per_atom
    starts = [round(max(own_potential - stage["chempot"], 0.0), 6) for stage in profile]

    steps = []
    for stage, start, end in zip(profile, starts, [*starts[1:], None], strict=True):
        if start == end:
            continue
        uptake = float(stage["evolution"])
        made = diagrams.products(diagram, stage["critical_composition"])
        left = [(material.formula, 1.0), (element.symbol, uptake)]
        right = [*diagrams.terms(made, unit.num_atoms + uptake), (element.symbol, -uptake)]
        text = equation(left, right, whole=False)
        steps.append(
            Step(range=(start, end), uptake=round(uptake, 6) + 0.0, equation=text, products=made)
        )
    kinks = [stage["critical_composition"] for stage in profile]
    line_notices = list(diagrams.check_line(models, references, (pure, host), kinks))
    reactant, notices = diagrams.as_reactant(material, diagram)
    rounding = _rounding(material.formula)
    held = [step for step in steps if abs(step.uptake) <= rounding]
    window = (held[0].range[0], held[-1].range[1]) if held else None
    if not material.is_usable:
        window = None
    elif (material.hull_distance_interval or [material.hull_distance])[0] > _METASTABLE_LIMIT:
        window, notices = None, [*notices, _NO_WINDOW]
    elif uptake := max((abs(step.uptake) for step in held), default=0.0):
        message = (
            f"Within the window it gains or loses up to {uptake:.2g} {element}, which is no more "
            "than the rounding of its formula."
        )
        notices.append(Notice(code="rounded_formula", message=message))
    if window and element not in unit:
        message = (
            f"It holds no {element} to lose, so the window has no upper end. That doesn't mean "
            "that it can't be oxidised: ask against an element that it holds."
        )
        notices.append(Notice(code="open_window", message=message))
    charge, volts = ION_CHARGES.get(element.symbol), None
    if window and charge:
        volts = round(window[0] / charge, 6), window[1] and round(window[1] / charge, 6)
    return Window(
        formula=material.formula,
        element=element.symbol,
        window=window,
        voltage_window=volts,
        ion_charge=charge,
        steps=steps,
        material=reactant,
        reference_sets=Version.of_sets(references.versions),
        warnings=notices + line_notices,
    )


def _rounding(formula: str) -> float:
    """The most atoms that a formula may gain or lose only because its decimals were rounded."""
    decimals = {z: amount for z, amount in count_atoms(formula).items() if amount % 1}
    # An amount such as 0.5 or 0.25 is meant exactly, and one with a third place is that exact.
    return sum(
        0.005 * highest_state(z) * (1 if amount * 100 % 1 == 0 else 0.1)
        for z, amount in decimals.items()
        if amount * 8 % 1
    )
