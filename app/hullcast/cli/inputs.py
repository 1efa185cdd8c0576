"""From a command's arguments to results."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import typer
from tqdm import tqdm

from hullcast.core.errors import InputError
from hullcast.io.file_kinds import files_in, kind_by_name
from hullcast.io.files import Options, path_items
from hullcast.io.formulas.reader import read_formula
from hullcast.io.items import Item, in_chunks, request_item
from hullcast.prediction.results import Failure, PredictionT
from hullcast.prediction.tasks import Task
from hullcast.runtime import open_backend


def formulas_and_files(argument: str) -> Sequence[str | Path]:
    """A formula, a file, or a folder's files. Calculations often live in folders named Fe2O3."""
    is_present = os.path.exists(argument)  # noqa: PTH110 (Path raises for an overlong name)
    with suppress(InputError):
        read_formula(argument)
        if is_present:
            hint = f"{argument} is read as a formula. For the file or folder, write ./{argument}"
            typer.echo(hint, err=True)
        return [argument]
    if argument and (is_present or kind_by_name(argument) or argument.startswith((".", os.sep))):
        return files_at(Path(argument))
    return [argument]


def files_at(path: Path) -> list[Path]:
    return files_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (as above)


def results_of(
    task: type[Task[PredictionT]], inputs: Sequence[str | Path], options: Options
) -> Iterator[PredictionT | Failure]:
    """In order, as they are found, with a progress bar."""

    def items() -> Iterator[Item]:
        for given in tqdm(inputs, unit="input", delay=0.5, leave=False, disable=None):
            if isinstance(given, Path):
                yield from path_items(given, task.request_type, options)
            else:
                yield request_item({"formula": given, **options}, task.request_type)

    with closing(open_backend()) as backend:
        for chunk in in_chunks(items()):
            yield from backend.predict(task, chunk)
