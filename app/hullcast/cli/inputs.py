"""From a command's arguments to results."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import typer
from tqdm import tqdm

from hullcast.cli.output import printable
from hullcast.core.errors import InputError
from hullcast.io.file_kinds import kind_by_name
from hullcast.io.files import FileReader, passed_over_message
from hullcast.io.formulas.reader import read_formula
from hullcast.io.items import Item, request_item
from hullcast.prediction.cores import in_parts
from hullcast.prediction.results import Failure, PredictionT
from hullcast.prediction.tasks import Task
from hullcast.runtime import open_backend
from hullcast.settings import read_settings


def formula_or_path(argument: str) -> str | Path:
    """Calculations often live in folders named like Fe2O3, and the formula then counts."""
    is_present = os.path.exists(argument)  # noqa: PTH110 (Path raises for an overlong name)
    with suppress(InputError):
        read_formula(argument)
        if is_present:
            hint = f"{argument} is read as a formula. For the file or folder, write ./{argument}"
            typer.echo(hint, err=True)
        return argument
    if argument and (is_present or kind_by_name(argument) or argument.startswith((".", os.sep))):
        return Path(argument)
    return argument


def items_of(inputs: Sequence[str | Path], reader: FileReader) -> Iterator[Item]:
    for given in inputs:
        if isinstance(given, Path):
            yield from reader.path(given)
        else:
            yield request_item({"formula": given, **reader.options}, reader.kind)
    if reader.passed_over:
        typer.echo(printable(passed_over_message(reader.passed_over)), err=True)


def results_of(
    task: type[Task[PredictionT]], items: Iterable[Item], cores: int | None
) -> Iterator[PredictionT | Failure]:
    """In order, as they are found, with a progress bar."""
    with closing(open_backend()) as backend:
        work, cores = partial(backend.predict, task), cores or read_settings().cores
        results = in_parts(work, items, backend.models.atoms_at_once, cores)
        yield from tqdm(results, unit=" materials", delay=0.5, leave=False, disable=None)
