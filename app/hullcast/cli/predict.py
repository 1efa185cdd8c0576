"""`hullcast predict`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hullcast.cli.inputs import formulas_and_files, results_of
from hullcast.cli.output import CsvFlag, JsonFlag, check_one_format, print_results
from hullcast.prediction.results import Failure, Prediction, Results, Stability
from hullcast.prediction.tasks import FormationEnergyTask, StabilityTask, Task


def predict(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="FORMULA_OR_FILE...", help="Formulas, structure files, tables or folders."
        ),
    ],
    ehull: Annotated[bool, typer.Option("--ehull", help="Add the distance to the hull.")] = False,
    space_group: Annotated[str | None, typer.Option(help="For the formulas given here.")] = None,
    point_group: Annotated[str | None, typer.Option(help="For the formulas given here.")] = None,
    crystal_system: Annotated[str | None, typer.Option(help="For the formulas given here.")] = None,
    energy: Annotated[
        float | None, typer.Option(help="Your own formation energy in eV/atom. Implies --ehull.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="By default, the most accurate.")] = None,
    relax: Annotated[
        bool | None,
        typer.Option(
            "--relax/--no-relax",
            help="Structures are relaxed first, by default.",
            show_default=False,
        ),
    ] = None,
    sort: Annotated[
        bool, typer.Option("--sort", help="The likeliest stable first, or the lowest energy.")
    ] = False,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Predict formation energies without a server. Exits with 1 if any input fails."""
    check_one_format(as_json, as_csv)
    items = [item for text in inputs for item in formulas_and_files(text)]
    options = {
        "space_group": space_group,
        "point_group": point_group,
        "crystal_system": crystal_system,
        "formation_energy_per_atom": energy,
    }
    fields = {name: value for name, value in options.items() if value is not None}
    if fields and any(isinstance(item, Path) for item in items):
        raise typer.BadParameter(
            "Symmetry and energy options are for formulas. A table has columns for them."
        )
    if energy is not None and len(items) > 1:
        raise typer.BadParameter("--energy is for one formula.")
    task: type[Task[Prediction]] = (
        StabilityTask if ehull or energy is not None else FormationEnergyTask
    )
    results = Results(results_of(task, items, {"model": model, "relax": relax, **fields}))
    if sort:
        results.sort(key=_rank)
    print_results(results, as_json=as_json, as_csv=as_csv)
    raise typer.Exit(any(isinstance(result, Failure) for result in results))


def _rank(result: Prediction | Failure) -> tuple[float, float]:
    if isinstance(result, Failure):
        return math.inf, 0.0
    if isinstance(result, Stability):
        return -result.probability_stable, result.hull_distance
    return result.formation_energy_per_atom, 0.0
