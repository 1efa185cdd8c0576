"""The range of one element's chemical potential in which a compound survives."""

import pymatgen.core

from hullcast.core.errors import InputError, Notice
from hullcast.core.quiet import quietly
from hullcast.io.systems import read_element
from hullcast.models.registry import Registry
from hullcast.prediction.results import Stability, Version
from hullcast.reactions.diagrams import (
    as_reactant,
    check_line,
    elements_of,
    formula_unit,
    phase_diagram,
    products,
    terms,
)
from hullcast.reactions.equations import equation
from hullcast.reactions.results import Step, Window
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
    number = read_element(symbol)
    element, unit = pymatgen.core.Element.from_Z(number), formula_unit(material.formula)
    pure = pymatgen.core.Composition({element: 1})
    if not (host := unit - pure * unit[element]).elements:
        raise InputError("invalid_request", f"The material needs an element other than {element}.")
    diagram = phase_diagram(references, elements_of([material]) | {number}, [material])
    with quietly():
        profile = diagram.get_element_profile(element, unit)
    own_potential = diagram.el_refs[element].energy_per_atom
    starts = [round(max(own_potential - stage["chempot"], 0.0), 6) for stage in profile]

    steps = []
    for stage, start, end in zip(profile, starts, [*starts[1:], None], strict=True):
        if start == end:
            continue
        uptake = float(stage["evolution"])
        made = products(diagram, stage["critical_composition"])
        left = [(material.formula, 1.0), (element.symbol, uptake)]
        right = [*terms(made, unit.num_atoms + uptake), (element.symbol, -uptake)]
        text = equation(left, right, whole=False)
        steps.append(
            Step(range=(start, end), uptake=round(uptake, 6) + 0.0, equation=text, products=made)
        )
    kinks = [stage["critical_composition"] for stage in profile]
    line_notices = list(check_line(models, references, (pure, host), kinks))
    reactant, notices = as_reactant(material, diagram)
    window = next((step.range for step in steps if step.uptake == 0), None)
    if material.hull_distance > _METASTABLE_LIMIT:
        window, notices = None, [*notices, _NO_WINDOW]
    return Window(
        formula=material.formula,
        element=element.symbol,
        window=window,
        steps=steps,
        material=reactant,
        reference_sets=Version.of_sets(references.versions),
        warnings=notices + line_notices,
    )
