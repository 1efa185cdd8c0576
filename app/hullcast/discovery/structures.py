"""A formula's predicted structures, each with its stability."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from pymatgen.core import Structure

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice
from hullcast.core.material import Crystal
from hullcast.core.quiet import quietly
from hullcast.discovery.results import PredictedStructure, Structures
from hullcast.discovery.structure_search import THOROUGH, Effort, search_structures
from hullcast.io.formulas.reader import read_formula
from hullcast.io.requests import StructuresRequest
from hullcast.io.symmetry_names import read_symmetry
from hullcast.models.corrections import miscorrected_molecules
from hullcast.models.registry import Registry
from hullcast.prediction.hull_distances import HullSources, hull_distances
from hullcast.prediction.questions import relaxing_model
from hullcast.prediction.rows import relaxed_fields
from hullcast.thermo.references import References

# With more than the usual five to find, the effort grows in proportion.
_USUAL_LIMIT = 5
_UPPER_BOUND = Notice(
    code="known_types_only",
    message="Only known structure types were tried. A better structure of an unknown type may "
    "exist, so the lowest energy here is an upper bound.",
)


def predict_structures(
    models: Registry, references: References, request: StructuresRequest
) -> Structures:
    composition, notices = read_formula(request.formula)
    space_group = read_symmetry(request.space_group, None, None).space_group
    growth = max(request.limit / _USUAL_LIMIT, 1)
    effort = THOROUGH._replace(
        sites=round(growth * THOROUGH.sites), fewest_cells=round(growth * THOROUGH.fewest_cells)
    )
    tried, structures = lowest_structures(
        models, references, composition, request.limit, effort, request.model, space_group
    )
    notices.append(_UPPER_BOUND if structures else no_structure(tried, space_group))
    return Structures(
        formula=composition.as_written, tried=tried, structures=structures, warnings=notices
    )


def lowest_structures(
    models: Registry,
    references: References,
    composition: Composition,
    limit: int,
    effort: Effort,
    model_name: str | None = None,
    space_group: int | None = None,
) -> tuple[int, list[PredictedStructure]]:
    """How many cells were tried, and the distinct ones of lowest energy."""
    model = relaxing_model(models, composition, model_name)
    tried, names, estimates = search_structures(
        models.types, model, composition, wanted=limit, effort=effort, space_group=space_group
    )
    if estimates is None or estimates.relaxed is None:
        return tried, []
    cells = estimates.relaxed
    for notices, cell in zip(estimates.notices, cells, strict=True):
        notices += map(_trapped_molecules, miscorrected_molecules(cell.crystal))
    sources = HullSources(references, model.registry.composition)
    table = hull_distances(estimates.materials, estimates, sources)
    order = [row for row in np.argsort(estimates.energies).tolist() if cells[row].converged]
    structures = []
    for place in islice(_distinct([cells[row].crystal for row in order]), limit):
        fields = relaxed_fields(table, order[place])
        fields["space_group"] = fields["relaxation"].space_group
        if space_group in (None, fields["space_group"]):
            structures.append(PredictedStructure(**fields, structure_type=names[order[place]]))
    return tried, structures


def no_structure(tried: int, space_group: int | None = None) -> Notice:
    where = f" in space group {space_group}" if space_group else ""
    cause = (
        f"None of the {tried} cells that were tried relaxed to a crystal{where}"
        if tried
        else f"No known structure type fits this stoichiometry{where}"
    )
    message = f"{cause}. A structure of an unknown type may still exist."
    return Notice(code="no_structure_found", message=message)


def _trapped_molecules(z: int) -> Notice:
    message = (
        f"Some of the cell's {SYMBOLS[z]} is neutral, as in {SYMBOLS[z]}2 molecules, but the "
        "Materials Project's energy scale corrects all of it as anions. That makes the cell seem "
        "too stable, so there is no verdict."
    )
    return Notice(code="trapped_molecules", message=message)


def _distinct(crystals: Sequence[Crystal]) -> Iterator[int]:
    """The places of those that pymatgen's matcher tells apart from all earlier ones."""
    if not crystals:
        return
    yield 0
    from pymatgen.analysis.structure_matcher import StructureMatcher  # slow to import

    matcher, seen = StructureMatcher(), [_reduced(crystals[0])]
    for place, crystal in enumerate(crystals[1:], 1):
        structure = _reduced(crystal)
        if not any(
            len(other) == len(structure)
            # The matcher's tolerances make its answer depend on which comes first.
            and (
                matcher.fit(structure, other, skip_structure_reduction=True)
                or matcher.fit(other, structure, skip_structure_reduction=True)
            )
            for other in seen
        ):
            seen.append(structure)
            yield place


def _reduced(crystal: Crystal) -> Structure:
    with quietly():
        structure = Structure(crystal.lattice, crystal.numbers.tolist(), crystal.frac_coords)
        return structure.get_reduced_structure().get_primitive_structure().get_reduced_structure()
