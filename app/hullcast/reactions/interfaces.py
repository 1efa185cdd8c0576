"""What two materials form where they touch (Richards et al., Chem. Mater. 28, 266, 2016)."""

import numpy as np

from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError
from hullcast.models.registry import Registry
from hullcast.prediction.results import Product, Stability, StatedConditions, Version, interval
from hullcast.reactions import reactants
from hullcast.reactions.equations import atoms_in, balanced
from hullcast.reactions.kinks import Kink, kinks_between
from hullcast.reactions.results import Reaction, Reactions
from hullcast.thermo.hull import ON_HULL
from hullcast.thermo.references import References


def interface_reactions(
    models: Registry,
    references: References,
    first: Stability,
    second: Stability,
    conditions: Conditions | None = None,
) -> Reactions:
    materials = reactants.at_usual_scale(first), reactants.at_usual_scale(second)
    ends = materials[0].phase.composition, materials[1].phase.composition
    if ends[0].numbers == ends[1].numbers and np.allclose(
        ends[0].fractions, ends[1].fractions, 1e-6
    ):
        raise InputError("invalid_request", "The two reactants have the same composition.")
    hull = reactants.hull_with(references, reactants.elements_of(materials), materials, conditions)
    kinks = [kink for kink in kinks_between(hull, *ends) if kink.energy < -ON_HULL]
    reactions = [_reaction(materials, kink, conditions) for kink in kinks]
    met = [kink.point for kink in kinks]
    notices = list(reactants.check_line(models, references, ends, met, conditions))
    treated, own_notices = zip(
        *(reactants.as_reactant(m, references, hull, conditions) for m in materials), strict=True
    )
    return Reactions(
        reaction_energy=min((reaction.energy_per_atom for reaction in reactions), default=0.0),
        reactions=reactions,
        reactants=list(treated),
        conditions=StatedConditions.of(conditions),
        reference_sets=Version.of_sets(references.versions),
        warnings=[*own_notices[0], *own_notices[1], *notices],
    )


def _reaction(
    materials: tuple[Stability, Stability], kink: Kink, conditions: Conditions | None
) -> Reaction:
    shares = kink.share, 1 - kink.share
    used = [
        (m.formula, share / atoms_in(m.formula)) for m, share in zip(materials, shares, strict=True)
    ]
    return Reaction(
        equation=balanced(used, kink.point.products, whole=True),
        fraction=round(kink.share, 6),
        energy_per_atom=round(kink.energy, 6),
        energy_interval=conditions and interval(kink.energy, kink.half_width),
        products=Product.all_of(kink.point),
    )
