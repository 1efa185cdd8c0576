"""Swapping and doping."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from pydantic import Field

from hullcast.discovery import substitution
from hullcast.discovery.substitution import Substitutions
from hullcast.io.element_choices import read_replacements
from hullcast.io.objects import MaterialLike, as_list
from hullcast.io.requests import RelaxationRequest, SubstitutionOptions, request_from
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import Report, operation
from hullcast.operations.examples import ROCK_SALT_CIF
from hullcast.plotting.mixing import draw_mixing
from hullcast.prediction.tasks import OrderedRelaxationTask


class SubstitutionRequest(SubstitutionOptions):
    cif: str = Field(description="The text of a CIF with one ordered structure")


def _report(found: Substitutions) -> Report:
    remark = f"{found.host.formula} itself lies at {found.host.hull_distance:.3f} eV/atom."
    return Report(found.results, remark)


@operation(
    "/substitute",
    SubstitutionRequest,
    lane="screens",
    examples={
        "Other alkali metals": {"cif": ROCK_SALT_CIF, "replace": {"Na": "alkali metals"}},
        "A mixing curve": {"cif": ROCK_SALT_CIF, "replace": {"Cl": "Br"}, "fractions": [0.25, 0.5]},
    },
    materials=("structure",),
    material_request=RelaxationRequest,
    draw=draw_mixing,
    command="substitute",
    report=_report,
)
def substitute(
    context: Context,
    structure: MaterialLike,
    replace: Mapping[str, str | Sequence[str]] | str,
    *,
    fractions: Iterable[float] = (1,),
    model: str | None = None,
    follow_soft_modes: bool | None = None,
    progress: bool = True,
    cores: int | None = None,
) -> Substitutions:
    """Swap elements in a structure, wholly or in part, and rank the results.

    A partial swap gets its mixing energy in eV/atom, and a removal of Li or Na its voltage. The
    picture shows the mixing energies, or else the hull distances.

    >>> import hullcast
    >>> from ase.build import bulk
    >>> salt = bulk("MgO", "rocksalt", a=4.2)
    >>> (half,) = hullcast.substitute(salt, {"Mg": "Ca"}, fractions=[0.5]).results
    >>> half.formula, half.mixing_energy_per_atom > 0.05
    ('CaMgO2', True)
    """
    if isinstance(replace, str):
        replace = read_replacements(replace.split())
    choices = {
        str(old): [*map(str, new)]
        if isinstance(new, Iterable) and not isinstance(new, str)
        else str(new)
        for old, new in replace.items()
    }
    options = request_from(
        SubstitutionOptions, locals(), replace=choices, fractions=as_list(fractions)
    )
    relax = partial(context.answers, OrderedRelaxationTask, progress=progress, cores=cores)
    item = one_item(structure, RelaxationRequest, {})
    return substitution.substitute(context.models, context.hull_references(), relax, item, options)
