"""The `hullcast-train` command."""

import logging
import os
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hullcast_training.data import PHASES_FILE

app = typer.Typer(
    help="Train, calibrate and evaluate hullcast's models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _data_folder(folder: Path) -> Path:
    if not (folder / PHASES_FILE).is_file():
        raise typer.BadParameter(f"{folder} has no {PHASES_FILE}. docs/training.md has the format.")
    return folder


Data = Annotated[Path, typer.Option(help="The folder of training tables.", callback=_data_folder)]
Models = Annotated[Path, typer.Option(help="The folder of models, one subfolder each.")]
_MODELS = Path("models/hullcast_models")


class ScoredSplit(StrEnum):
    VALIDATION = "validation"
    TEST = "test"


@app.callback()
def prepare() -> None:
    if not find_spec("tf2onnx"):
        typer.echo('Training needs the `train` extra: pip install ".[train]"', err=True)
        raise typer.Exit(1)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # Off by default on AMD processors, where it is faster too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("hullcast_training").setLevel(logging.INFO)


@app.command()
def fit(
    names: Annotated[list[str], typer.Argument(help="Models by name, or `all`.")],
    data: Data,
    models: Models = _MODELS,
    checkpoints: Annotated[Path, typer.Option(help="Run again to resume from here.")] = Path(
        "checkpoints"
    ),
    epochs: Annotated[int | None, typer.Option(min=1, help="By default, as shipped.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train models on the train split and export them. Follow with `calibrate`."""
    from hullcast_training.recipes import RECIPES
    from hullcast_training.train import train_model

    if unknown := set(names) - {"all", *RECIPES}:
        raise typer.BadParameter(f"No model {min(unknown)!r}. Choose from {', '.join(RECIPES)}.")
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


@app.command()
def calibrate(data: Data, models: Models = _MODELS) -> None:
    """Fit every model's intervals and probabilities on the validation split."""
    from hullcast_training.calibrate import calibrate_models

    calibrate_models(data, models)


@app.command()
def evaluate(
    data: Data,
    models: Models = _MODELS,
    page: Annotated[Path, typer.Option(help="Where the tables and plots go.")] = Path(
        "docs/accuracy.md"
    ),
    split: Annotated[
        ScoredSplit, typer.Option(help="Only test figures go into the cards.")
    ] = ScoredSplit.TEST,
) -> None:
    """Score every model, and write the figures into the cards and the accuracy page."""
    from hullcast_training.evaluate import evaluate_models
    from hullcast_training.report import write_report

    write_report(evaluate_models(data, models, split.value), page)
    typer.echo(f"Wrote {page}.")
