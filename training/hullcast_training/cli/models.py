"""`label`, `fit`, `calibrate` and `evaluate`."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hullcast.models import nequix_file
from hullcast.models.nequix_weights import graph_weights
from hullcast.models.potentials import NequixPotential
from hullcast.models.registry import (
    COMPOSITION_MODEL,
    NEQUIX_MODEL,
    POTENTIAL_MODEL,
    SHIPPED_MODELS,
    TYPES_MODEL,
    Registry,
)
from hullcast.prediction.plans import check_installed
from hullcast.settings import read_settings
from hullcast_training.cli.options import CHECKPOINTS, Checkpoints, Data, Seed, check_names
from hullcast_training.data import read_phases

if TYPE_CHECKING:
    from hullcast_training.searched_labels import SearchedLabels

_MODELS = Path("trained-models")
_SEARCHES = 12_000
# As many as made the shipped potential.
_STEPS, _BATCH_CENTRES = 109_000, 6_144
# More searched formulas than this would drown a small set of DFT results.
_ROWS_PER_SEARCH = 7

Models = Annotated[Path, typer.Option(help="The folder of models, one subfolder each.")]
Names = Annotated[list[str] | None, typer.Argument(help="By default, all of the folder's.")]
Searches = Annotated[
    int | None,
    typer.Option(
        min=0, help=f"Formulas to label for `composition`. By default, up to {_SEARCHES:,}."
    ),
]


class Learner(StrEnum):
    COMPOSITION = COMPOSITION_MODEL


class ScoredSplit(StrEnum):
    VALIDATION = "validation"
    TEST = "test"


def label(
    data: Data,
    name: Annotated[
        Learner, typer.Argument(help="The model that will learn.")
    ] = Learner.COMPOSITION,
    checkpoints: Checkpoints = CHECKPOINTS,
    part: Annotated[int, typer.Option(min=1, help="Which of the --parts this process makes.")] = 1,
    parts: Annotated[int, typer.Option(min=1, help="Processes that share the work.")] = 1,
    searches: Searches = None,
    seed: Seed = 0,
) -> None:
    """Make labels ahead of `fit`, on several cores. `fit` makes any that are missing."""
    if part > parts:
        raise typer.BadParameter("--part can't be more than --parts.")
    searched = _searched_labels(data, checkpoints, searches, None, seed)
    if (done := len(searched.label(part - 1, parts))) < searched.searches:
        typer.echo("The next round waits for the other parts. Then run this again.")
    typer.echo(f"Complete rounds hold {done:,} of {searched.searches:,} formulas for {name}.")


def fit(
    names: Annotated[
        list[str], typer.Argument(help="Models by name, or `all` but the potentials and the types.")
    ],
    data: Data,
    models: Models = _MODELS,
    checkpoints: Checkpoints = CHECKPOINTS,
    epochs: Annotated[int | None, typer.Option(min=1, help="By default, as shipped.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Of training `potential`.")] = _STEPS,
    batch_centres: Annotated[
        int, typer.Option(min=64, help="Symmetry-distinct atoms in each of those steps.")
    ] = _BATCH_CENTRES,
    from_shipped: Annotated[
        bool, typer.Option("--from-shipped", help="Start `potential` from the shipped weights.")
    ] = False,
    teacher: Annotated[
        Path | None,
        typer.Option(exists=True, help="A folder of models whose `composition` is distilled."),
    ] = None,
    searches: Searches = None,
    seed: Seed = 0,
) -> None:
    """Train models on the train split and export them. Follow with `calibrate`."""
    from hullcast_training.potentials.make import PotentialRun, make_nequix, make_potential
    from hullcast_training.recipes import RECIPES
    from hullcast_training.structure_types.make import EPOCHS, make_structure_types
    from hullcast_training.train import train_model

    check_names(set(names) - {"all"}, [*RECIPES, TYPES_MODEL, POTENTIAL_MODEL, NEQUIX_MODEL])
    for name in dict.fromkeys(
        n for asked in names for n in (RECIPES if asked == "all" else [asked])
    ):
        if name == NEQUIX_MODEL:
            weights = graph_weights(nequix_file.read_from(_weights_folder(data)))
            card = make_nequix(weights, data, models)
        elif name == COMPOSITION_MODEL:
            labels = _searched_labels(data, checkpoints, searches, epochs, seed)
            card = labels.make_composition(
                models, Registry(teacher).composition if teacher else None
            )
        elif name == TYPES_MODEL:
            card = make_structure_types(
                data=data,
                models=models,
                checkpoints=checkpoints,
                epochs=epochs or EPOCHS,
                seed=seed,
            )
        elif name == POTENTIAL_MODEL:
            run = PotentialRun(steps, batch_centres, from_shipped, seed)
            card = make_potential(run, _teacher(data), data, models, checkpoints)
        else:
            card = train_model(
                RECIPES[name],
                data=data,
                models=models,
                checkpoints=checkpoints,
                epochs=epochs or RECIPES[name].epochs,
                seed=seed,
            )
        typer.echo(f"Wrote {card.name} {card.version} to {models / card.name}.")


def calibrate(
    data: Data,
    names: Names = None,
    models: Models = _MODELS,
    searches: Annotated[
        int | None,
        typer.Option(
            min=0, help="Proposals of `composition` to label. By default, a tenth of fit's."
        ),
    ] = None,
) -> None:
    """Fit the models' intervals and probabilities on the validation split."""
    from hullcast_training.evaluation.calibrate import calibrate_models

    searches = _usual_searches(data) // 10 if searches is None else searches
    registry = _registry(data, models, names or ())
    calibrate_models(data, registry, _searcher(data), searches, names or ())
    typer.echo(f"Calibrated. To serve the models, set HULLCAST_MODELS_DIR={models.resolve()}")


def evaluate(
    data: Data,
    names: Names = None,
    models: Models = _MODELS,
    page: Annotated[
        Path | None, typer.Option(help="For the tables. By default, accuracy.md among the models.")
    ] = None,
    split: Annotated[
        ScoredSplit, typer.Option(help="Only test figures go into the cards.")
    ] = ScoredSplit.TEST,
) -> None:
    """Score the models, and write the figures into their cards and the accuracy page."""
    from hullcast_training.evaluation.evaluate import evaluate_models
    from hullcast_training.evaluation.report import write_report

    page = page or models / "accuracy.md"
    registry = _registry(data, models, names or ())
    write_report(evaluate_models(data, registry, split.value, names or ()), page)
    typer.echo(f"Wrote {page}.")


def _registry(data: Path, models: Path, names: Collection[str]) -> Registry:
    registry = Registry(models, data_dir=_weights_folder(data))
    check_names(names, [model.card.name for model in registry.own])
    for model in registry.own:
        if not names or model.card.name in names:
            check_installed(model)
    return registry


def _searched_labels(
    data: Path, checkpoints: Path, searches: int | None, epochs: int | None, seed: int
) -> "SearchedLabels":
    from hullcast_training.recipes import RECIPES
    from hullcast_training.searched_labels import SearchedLabels

    searches = _usual_searches(data) if searches is None else searches
    epochs = epochs or RECIPES[COMPOSITION_MODEL].epochs
    return SearchedLabels(data, checkpoints, _searcher(data), searches, epochs, seed)


def _usual_searches(data: Path) -> int:
    return min(len(read_phases(data, "train")) // _ROWS_PER_SEARCH, _SEARCHES)


def _searcher(data: Path) -> Registry:
    return Registry(SHIPPED_MODELS, data_dir=_weights_folder(data))


def _teacher(data: Path) -> NequixPotential:
    registry = _searcher(data)
    check_installed(registry[NEQUIX_MODEL])
    return registry.get(NEQUIX_MODEL, NequixPotential)


def _weights_folder(data: Path) -> Path:
    """Nequix's weights may lie among the tables, or where `hullcast models fetch` puts them."""
    return data if nequix_file.is_in(data) else read_settings().data_dir
