"""`reproduce` and `tune`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter

from hullcast_training.cli.options import CHECKPOINTS, Checkpoints, Data, Seed, check_names
from hullcast_training.data import read_phases, read_structures, references_file

reproduce = typer.Typer(help="Run a paper's experiments, on its own splits.", no_args_is_help=True)

Page = Annotated[Path, typer.Option(help="Where the tables go, with their plots beside it.")]
Learners = Annotated[
    list[str] | None, typer.Argument(help="Such as hybrid or rf-magpie. By default, all eleven.")
]
_PAGE = Path("reproduction/papers.md")
_TUNED = Path(__file__).parents[1] / "reproduce/cao_settings.json"


@reproduce.command()
def cao(
    data: Data,
    names: Learners = None,
    page: Page = _PAGE,
    checkpoints: Checkpoints = CHECKPOINTS,
    settings: Annotated[
        Path | None,
        typer.Option(help="From `tune`, in place of ours.", exists=True, dir_okay=False),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=20)] = 10,
    repeats: Annotated[int, typer.Option(min=1, help="The paper has 10.")] = 1,
    curve_folds: Annotated[int, typer.Option(min=1, help="Folds behind a learning curve.")] = 2,
    epochs: Annotated[int, typer.Option(min=1)] = 80,
    seed: Seed = 0,
) -> None:
    """Cross-validate Cao et al.'s CNNs and their baselines."""
    from hullcast_training.reproduce.cao import cross_validate
    from hullcast_training.reproduce.cao_data import draw
    from hullcast_training.reproduce.cao_report import write_report

    chosen = _learners(names)
    tuned = _read_settings(_TUNED) | (_read_settings(settings) if settings else {})
    sample, _ = draw(read_structures(data, None))
    options = {
        "folds": folds,
        "repeats": repeats,
        "curve_folds": curve_folds,
        "epochs": epochs,
        "seed": seed,
    }
    validation = cross_validate(sample, chosen, tuned, checkpoints=checkpoints, **options)
    command = _command("cao", options | ({"settings": settings.name} if settings else {}))
    write_report(validation, sample, command, page)
    typer.echo(f"Wrote {page}.")


@reproduce.command()
def torlao(
    data: Data,
    page: Page = _PAGE,
    checkpoints: Checkpoints = CHECKPOINTS,
    epochs: Annotated[int, typer.Option(min=1, help="At most.")] = 500,
    seed: Seed = 0,
) -> None:
    """Train Torlao and Fajardo's networks, and run their Mn-Ni-O screen beside hullcast's."""
    from hullcast_training.reproduce.torlao import run_experiment
    from hullcast_training.reproduce.torlao_report import write_report
    from hullcast_training.reproduce.torlao_screen import hullcast_screen, paper_screen

    ours = hullcast_screen(references_file(data))
    phases = read_phases(data, None)
    experiment = run_experiment(phases, checkpoints=checkpoints, max_epochs=epochs, seed=seed)
    command = _command("torlao", {"epochs": epochs, "seed": seed})
    write_report(experiment, paper_screen(experiment, phases), ours, phases, command, page)
    typer.echo(f"Wrote {page}.")


def tune(
    data: Data,
    names: Learners = None,
    output: Annotated[Path, typer.Option(help="For `reproduce cao --settings`.")] = Path(
        "reproduction/settings.json"
    ),
    checkpoints: Checkpoints = CHECKPOINTS,
    trials: Annotated[int, typer.Option(min=1, help="For each, earlier runs included.")] = 15,
    epochs: Annotated[int, typer.Option(min=1, help="Of a network in a trial.")] = 60,
) -> None:
    """Search for the settings of Cao et al.'s models, on crystals that `reproduce` never scores."""
    from hullcast_training.reproduce.cao_data import draw
    from hullcast_training.reproduce.cao_learners import LEARNERS
    from hullcast_training.reproduce.tune import tune

    chosen = _learners(names)
    best = _read_settings(output) if output.exists() else {}
    output.parent.mkdir(parents=True, exist_ok=True)
    _, spare = draw(read_structures(data, None))
    for name in chosen:
        best[name] = tune(
            LEARNERS[name], spare, checkpoints=checkpoints, trials=trials, epochs=epochs
        )
        output.write_text(json.dumps(best, indent=1) + "\n", encoding="utf-8")
    typer.echo(f"Wrote {output}.")


def _learners(names: list[str] | None) -> list[str]:
    from hullcast_training.reproduce.cao_learners import LEARNERS

    check_names(names or [], LEARNERS)
    return names or list(LEARNERS)


def _read_settings(path: Path) -> dict[str, dict[str, Any]]:
    try:
        return TypeAdapter(dict[str, dict[str, Any]]).validate_json(path.read_text("utf-8-sig"))
    except ValueError:
        raise typer.BadParameter(f"{path} is not a file of settings from `tune`.") from None


def _command(paper: str, options: Mapping[str, object]) -> str:
    flags = (f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    return f"hullcast-train reproduce {paper} --data DATA {' '.join(flags)}"
