"""From a formula to its crystal structures."""

from pymatgen.core import Composition

from hullcast.discovery import structures
from hullcast.discovery.results import Structures
from hullcast.io.objects import cell_text
from hullcast.io.requests import Effort, StructuresRequest, request_from
from hullcast.operations.context import Context
from hullcast.operations.declaration import Report, operation


def _report(found: Structures) -> Report:
    counts = f"{found.formula}: {len(found.structures)} distinct structures of {found.tried} tried"
    verdict = found.verdict.replace("_", " ")
    return Report(found.structures, f"{counts}. The formula's verdict is {verdict}.")


@operation(
    "/predict/structures",
    StructuresRequest,
    lane="searches",
    examples={
        "A formula alone": {"formula": "MgAl2O4"},
        "In one space group": {"formula": "TiO2", "space_group": "P42/mnm", "limit": 1},
    },
    command="structures",
    report=_report,
)
def predict_structures(
    context: Context,
    formula: str | Composition,
    *,
    space_group: int | str | None = None,
    limit: int = 5,
    model: str | None = None,
    effort: Effort = "auto",
    follow_soft_modes: bool = True,
) -> Structures:
    """Find a formula's likeliest crystal structures.

    It relaxes the likeliest known types, and random cells where those fail. The results are
    distinct, and the best comes first. A better structure may exist.

    >>> import hullcast
    >>> best = hullcast.predict_structures("MgAl2O4", limit=1).structures[0]
    >>> best.structure_type, best.space_group
    ('spinel', 227)
    """
    request = request_from(StructuresRequest, locals(), formula=cell_text(formula))
    return structures.predict_structures(context.models, context.hull_references(), request)
