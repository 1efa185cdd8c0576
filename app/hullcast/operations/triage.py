"""Which of many cells are stable, unique and new."""

from itertools import chain, islice

from pydantic import Field, SkipValidation

from hullcast.discovery.sieve import Sieve
from hullcast.discovery.triage import SYNTHESIS_TEMPERATURE, Triage
from hullcast.io.files import FileReader
from hullcast.io.objects import Materials, material_items
from hullcast.io.requests import (
    TRIAGE_HULL_DISTANCE,
    RelaxationRequest,
    TriageOptions,
    request_from,
)
from hullcast.operations.context import Context
from hullcast.operations.declaration import Report, operation
from hullcast.operations.examples import TWO_SALTS
from hullcast.prediction.results import Failure
from hullcast.prediction.tasks import RelaxationTask

_SHOWN = 50


class TriageRequest(TriageOptions):
    materials: list[SkipValidation[RelaxationRequest]]
    known: list[SkipValidation[RelaxationRequest]] = Field(
        [], description="Your own structures. A cell that matches one of them is not new"
    )


def _report(found: Triage) -> Report:
    counts = found.summary
    near = f"near the hull, within {counts.max_hull_distance:g} eV/atom"
    tiers = [
        (near, counts.stable, counts.stable_unique_new),
        ("likely stable, by their verdicts", counts.likely_stable, counts.likely_stable_unique_new),
        ("on the hull or below it", counts.on_hull, counts.on_hull_unique_new),
    ]
    lines = [
        f"Of {counts.total:,} cells, {counts.failed:,} failed and {counts.unique:,} are unique."
    ]
    if counts.new is None:
        lines.append("To learn which are new, run `hullcast references fetch`.")
    else:
        lines.append(f"{counts.new:,} are new by formula and space group, duplicates included.")
    for name, count, new in tiers:
        if count is not None:
            rest = "" if new is None else f", and {new:,} of those are unique and new"
            lines.append(
                f"{count:,} are {name}{rest}." + " They survive." * bool(name is near and new)
            )
    if (ordered := counts.ordered_survivors) is not None:
        lines.append(f"{ordered:,} survivors would still be ordered at {SYNTHESIS_TEMPERATURE} K.")
    failures = [row for row in found.results if isinstance(row, Failure)]
    remark = f"These are the survivors, best first, up to {_SHOWN}."
    return Report(
        [*found.survivors[:_SHOWN], *failures], remark, "\n".join(lines), bool(counts.failed)
    )


@operation(
    "/triage",
    TriageRequest,
    lane="structure_batches",
    examples=TWO_SALTS,
    materials=("structures", "known"),
    material_request=RelaxationRequest,
    command="triage",
    report=_report,
)
def triage(
    context: Context,
    structures: Materials,
    *,
    known: Materials = (),
    max_hull_distance: float = TRIAGE_HULL_DISTANCE,
    ordering: bool = True,
    model: str | None = None,
    follow_soft_modes: bool | None = None,
    progress: bool = True,
    cores: int | None = None,
) -> Triage:
    """Find which cells are stable, unique and new.

    It relaxes each cell and marks the duplicates. A cell is new unless it matches a `known`
    structure, or a computed phase has its formula and space group. The files for DFT hold the
    survivors.

    >>> import hullcast
    >>> from ase.build import bulk
    >>> found = hullcast.triage([bulk("Cu"), bulk("Si"), bulk("Cu", cubic=True)])
    >>> sorted(result.formula for result in found.results if result.duplicate_of is None)
    ['Cu', 'Si']
    """
    options = request_from(TriageOptions, locals())
    reader = FileReader(RelaxationRequest, options.how)
    known_items = list(material_items(known, reader)[0])
    items, total = material_items(structures, reader)
    total = total and total + len(known_items)
    ends = context.answers(
        RelaxationTask, chain(known_items, items), total=total, progress=progress, cores=cores
    )
    known_ends = list(islice(ends, len(known_items)))
    sieve = Sieve(context.models, context.hull_references(), options, cores or context.cores)
    return sieve.triage(ends, known_ends, reader.passed_over)
