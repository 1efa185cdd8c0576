"""`hullcast predict`, which stands for two operations."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.inputs import formula_or_path, materials_of
from hullcast.cli.operations import call, with_parameters_of
from hullcast.cli.output import rows_report, show
from hullcast.io.files import FileReader
from hullcast.io.items import Item, only_item
from hullcast.io.objects import Given
from hullcast.operations.batches import predict_ehull_batch, predict_formation_energy_batch
from hullcast.operations.declaration import operation_of
from hullcast.prediction.results import Failure, Prediction, Stability

Symmetry = Annotated[str | None, typer.Option(help="For the formulas given here.")]


@with_parameters_of(operation_of(predict_ehull_batch))
def predict(
    ehull: Annotated[bool, typer.Option("--ehull", help="Add the distance to the hull.")] = False,
    space_group: Symmetry = None,
    point_group: Symmetry = None,
    crystal_system: Symmetry = None,
    sort: Annotated[
        bool, typer.Option("--sort", help="The likeliest stable first, or the lowest energy.")
    ] = False,
    **typed: Any,
) -> None:
    """Predict formation energies, and with --ehull or any option of the hull, stabilities too.

    It needs no server, and exits with 1 if any input fails.
    """
    inputs, energy = list(map(formula_or_path, typed["materials"])), typed["energy"]
    symmetry = {
        "space_group": space_group,
        "point_group": point_group,
        "crystal_system": crystal_system,
    }
    if any(symmetry.values()) and any(isinstance(one, Path) for one in inputs):
        raise typer.BadParameter("Symmetry options are for formulas. A table has columns for them.")
    if typed["out"] and not typed["search"]:
        raise typer.BadParameter(
            "--out is for the structures of --search. Or use `hullcast relax`."
        )
    materials = materials_of(inputs, **symmetry, formation_energy_per_atom=energy)

    def only_one(reader: FileReader) -> Iterator[Item]:
        yield only_item(materials.items(reader), "--energy is for one formula or structure.")

    of_hull = (typed[name] is not None for name in ("energy", "temperature", "atmosphere"))
    has_hull = ehull or typed["search"] or any(of_hull)
    asked = operation_of(predict_ehull_batch if has_hull else predict_formation_energy_batch)
    results = call(asked, typed, materials=materials if energy is None else Given(only_one))
    if sort:
        results.sort(key=_rank)
    show(results, rows_report(results), typed)


def _rank(result: Prediction | Failure) -> tuple[float, ...]:
    if isinstance(result, Failure):
        return math.inf, 0.0
    if isinstance(result, Stability):
        return result.rank
    return result.formation_energy_per_atom, 0.0
