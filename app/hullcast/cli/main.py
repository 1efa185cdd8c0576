"""The commands, and how their errors reach the user."""

import sys

import typer

from hullcast.cli import campaigns, models, references
from hullcast.cli.output import printable
from hullcast.cli.predict import predict
from hullcast.cli.reactions import react, window
from hullcast.cli.relax import relax
from hullcast.cli.screen import screen, structures
from hullcast.cli.serve import serve, worker
from hullcast.cli.substitute import substitute
from hullcast.cli.triage import triage
from hullcast.core.errors import OUT_OF_MEMORY, InputError, SetupError, UnavailableError
from hullcast.jobs.handle import CampaignError

app = typer.Typer(
    help="Formation energies, convex-hull stability and screens of crystals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve,
    worker,
    predict,
    relax,
    structures,
    screen,
    triage,
    substitute,
    react,
    window,
):
    app.command()(command)
app.add_typer(campaigns.app, name="campaign")
app.add_typer(references.app, name="references")
app.add_typer(models.app, name="models")


def main() -> None:
    try:
        app()
    except MemoryError:
        sys.exit(f"Error: {OUT_OF_MEMORY}")
    except (InputError, SetupError, UnavailableError, CampaignError, OSError) as error:
        sys.exit(f"Error: {printable(str(error))}")
