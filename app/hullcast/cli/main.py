"""The commands, and how their errors reach the user."""

import gc
import sys

import typer

from hullcast.cli import campaigns, models, references
from hullcast.cli.operations import command_of
from hullcast.cli.predict import predict
from hullcast.cli.relax import relax
from hullcast.cli.screen import screen
from hullcast.cli.serve import serve, worker
from hullcast.cli.tables import printable
from hullcast.cli.triage import triage
from hullcast.core.errors import OUT_OF_MEMORY, InputError, SetupError, UnavailableError
from hullcast.jobs.handle import CampaignError
from hullcast.operations.catalogue import OPERATIONS

app = typer.Typer(
    help="Formation energies, convex-hull stability and screens of crystals.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # its tables cut long flags short
    pretty_exceptions_enable=False,
)
# A command that offers more than its operation does is written out, and takes its place.
_OWN = {"predict": predict, "relax": relax, "screen": screen, "triage": triage}
_DECLARED = {one.command: command_of(one) for one in OPERATIONS if one.command}
for name, command in ({"serve": serve, "worker": worker} | _OWN | _DECLARED | _OWN).items():
    app.command(name)(command)
app.add_typer(campaigns.app, name="campaign")
app.add_typer(references.app, name="references")
app.add_typer(models.app, name="models")


def main() -> None:
    gc.freeze()  # the imports' objects live until the exit, so the collector need not walk them
    try:
        app()
    except MemoryError:
        sys.exit(f"Error: {OUT_OF_MEMORY}")
    except (InputError, SetupError, UnavailableError, CampaignError, OSError) as error:
        sys.exit(f"Error: {printable(str(error))}")
