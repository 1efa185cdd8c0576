"""From a command's arguments to materials."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import typer

from hullcast.cli.tables import printable
from hullcast.core.errors import InputError
from hullcast.io.file_kinds import kind_by_name
from hullcast.io.files import FileReader, passed_over_message
from hullcast.io.formulas.reader import read_formula
from hullcast.io.items import Item, request_item
from hullcast.io.objects import Given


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


def materials_of(inputs: Sequence[str | Path], **fields: object) -> Given:
    """Formulas and paths, each with these fields of a request."""

    def items(reader: FileReader) -> Iterator[Item]:
        given = {name: value for name, value in fields.items() if value is not None}
        reader = replace(reader, options={**reader.options, **given})
        for one in inputs:
            if isinstance(one, Path):
                yield from reader.path(one)
            else:
                yield request_item({"formula": one, **reader.options}, reader.kind)
        if reader.passed_over:
            typer.echo(printable(passed_over_message(reader.passed_over)), err=True)

    return Given(items)
