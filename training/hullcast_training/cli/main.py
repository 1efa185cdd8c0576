"""The commands, and how their errors reach the user."""

import logging
import os
import sys
from importlib.util import find_spec

import typer

from hullcast.core.errors import InputError, SetupError


def make_app() -> typer.Typer:
    from hullcast_training.cli import datasets, models, papers

    app = typer.Typer(
        help="Get data; train, calibrate and evaluate models; reproduce the papers.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.command()(datasets.download)
    app.command("import")(datasets.import_)
    app.command()(datasets.magpie_table)
    for command in (models.label, models.fit, models.calibrate, models.evaluate, papers.tune):
        app.command()(command)
    app.add_typer(papers.reproduce, name="reproduce")
    return app


def main() -> None:
    if not find_spec("tf2onnx"):
        sys.exit('Training needs the `train` extra: pip install ".[train]"')
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # Off by default on AMD processors, where it is faster too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("hullcast_training").setLevel(logging.INFO)
    try:
        make_app()()
    except (InputError, SetupError, OSError) as error:
        sys.exit(f"Error: {error}")
