"""`fit`, `calibrate` and `evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hullcast_training.cli.options import CHECKPOINTS, Checkpoints, Data, Seed, check_names

Models = Annotated[Path, typer.Option(help="The folder of models, one subfolder each.")]
_MODELS = Path("trained-models")


class ScoredSplit(StrEnum):
    VALIDATION = "validation"
    TEST = "test"


def fit(
    names: Annotated[list[str], typer.Argument(help="Models by name, or `all`.")],
    data: Data,
    models: Models = _MODELS,
    checkpoints: Checkpoints = CHECKPOINTS,
    epochs: Annotated[int | None, typer.Option(min=1, help="By default, as shipped.")] = None,
    seed: Seed = 0,
) -> None:
    """Train models on the train split and export them. Follow with `calibrate`."""
    from hullcast_training.recipes import RECIPES
    from hullcast_training.train import train_model

    check_names(set(names) - {"all"}, RECIPES)
    for recipe in RECIPES.values() if "all" in names else map(RECIPES.__getitem__, names):
        card = train_model(
            recipe,
            data=data,
            models=models,
            checkpoints=checkpoints,
            epochs=epochs or recipe.epochs,
            seed=seed,
        )
        typer.echo(f"Wrote {card.name} {card.version} to {models / card.name}.")


def calibrate(data: Data, models: Models = _MODELS) -> None:
    """Fit every model's intervals and probabilities on the validation split."""
    from hullcast_training.calibrate import calibrate_models

    calibrate_models(data, models)
    typer.echo(f"Calibrated. To serve the models, set HULLCAST_MODELS_DIR={models.resolve()}")


def evaluate(
    data: Data,
    models: Models = _MODELS,
    page: Annotated[
        Path | None, typer.Option(help="For the tables. By default, accuracy.md among the models.")
    ] = None,
    split: Annotated[
        ScoredSplit, typer.Option(help="Only test figures go into the cards.")
    ] = ScoredSplit.TEST,
) -> None:
    """Score every model, and write the figures into the cards and the accuracy page."""
    from hullcast_training.evaluate import evaluate_models
    from hullcast_training.report import write_report

    page = page or models / "accuracy.md"
    write_report(evaluate_models(data, models, split.value), page)
    typer.echo(f"Wrote {page}.")
