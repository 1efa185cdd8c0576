"""What two materials form where they touch (Richards et al., Chem. Mater. 28, 266, 2016)."""

from hullcast.core.errors import InputError
from hullcast.core.quiet import quietly
from hullcast.models.registry import Registry
from hullcast.prediction.results import Stability, Version
from hullcast.reactions import diagrams
from hullcast.reactions.equations import equation
from hullcast.reactions.results import Reaction, Reactions
from hullcast.thermo.hull import ON_HULL, formula_unit
from hullcast.thermo.references import References


def interface_reactions(
    models: Registry, references: References, first: Stability, second: Stability
) -> Reactions:
    from pymatgen.analysis.interface_reactions import InterfacialReactivity  # slow to import

    first, second = diagrams.at_usual_scale(first), diagrams.at_usual_scale(second)
    units = formula_unit(first.formula), formula_unit(second.formula)
    ends = [unit.fractional_composition for unit in units]
    if ends[0].almost_equals(ends[1], rtol=1e-6):
        raise InputError("invalid_request", "The two reactants have the same composition.")
    diagram = diagrams.phase_diagram(
        references, diagrams.elements_of([first, second]), [first, second]
    )
    with quietly():
        kinks = InterfacialReactivity(*units, diagram, use_hull_energy=True).get_kinks()

    reactions, mixtures = [], []
    for _, fraction, energy, *_ in kinks:
        if energy < -ON_HULL:
            mixtures.append(ends[0] * fraction + ends[1] * (1 - fraction))
            made = diagrams.products(diagram, mixtures[-1])
            used = [
                (first.formula, fraction / units[0].num_atoms),
                (second.formula, (1 - fraction) / units[1].num_atoms),
            ]
            reaction = Reaction(
                equation=equation(used, diagrams.terms(made, 1.0), whole=True),
                fraction=round(fraction, 6),
                energy_per_atom=round(energy, 6),
                products=made,
            )
            reactions.append(reaction)
    notices = list(diagrams.check_line(models, references, units, mixtures))
    reactants, own_notices = zip(
        *(diagrams.as_reactant(m, diagram) for m in (first, second)), strict=True
    )
    return Reactions(
        reaction_energy=min((reaction.energy_per_atom for reaction in reactions), default=0.0),
        reactions=sorted(reactions, key=lambda reaction: reaction.fraction),
        reactants=list(reactants),
        reference_sets=Version.of_sets(references.versions),
        warnings=[*own_notices[0], *own_notices[1], *notices],
    )
