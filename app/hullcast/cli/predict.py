"""`hullcast predict`."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from hullcast.cli.output import (
    CsvFlag,
    JsonFlag,
    check_one_format,
    print_csv,
    print_data,
    print_table,
)
from hullcast.core.errors import InputError
from hullcast.io.formulas.reader import read_formula
from hullcast.runtime import open_engine
from hullcast.services.entries import Entry, kind_by_name, material_entries, path_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest, StabilityRequest
from hullcast.services.results import Answer, Failure
from hullcast.services.stability import predict_stabilities

# Few enough that no chunk can pass a request's limit on atoms.
_CHUNK = 60


def predict(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="FORMULA_OR_FILE...", help="Formulas; CIF, POSCAR or CSV files; folders."
        ),
    ],
    ehull: Annotated[bool, typer.Option("--ehull", help="Add the distance to the hull.")] = False,
    space_group: Annotated[str | None, typer.Option(help="For the formulas given here.")] = None,
    point_group: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    crystal_system: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    energy: Annotated[
        float | None, typer.Option(help="Your own formation energy in eV/atom. Implies --ehull.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="By default, the most accurate.")] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Predict formation energies without a server. Exits with 1 if any input fails."""
    check_one_format(as_json, as_csv)
    items = [item for text in inputs for item in _items(text)]
    options = {
        "space_group": space_group,
        "point_group": point_group,
        "crystal_system": crystal_system,
        "formation_energy_per_atom": energy,
    }
    fields = {name: value for name, value in options.items() if value is not None}
    if fields and any(isinstance(item, Path) for item in items):
        raise typer.BadParameter(
            "Symmetry and energy options are for formulas. A table has columns for them."
        )
    if energy is not None and len(items) > 1:
        raise typer.BadParameter("--energy is for one formula.")
    is_stability = ehull or energy is not None
    kind = StabilityRequest if is_stability else MaterialRequest

    def read() -> Iterator[Entry]:
        for item in tqdm(items, unit="input", delay=0.5, leave=False, disable=None):
            if isinstance(item, Path):
                yield from path_entries(item, kind, model)
            else:
                yield from material_entries([{"formula": item, "model": model, **fields}], kind)

    answer = predict_stabilities if is_stability else predict_formation_energies
    results: list[Answer | Failure] = []
    with closing(open_engine()) as engine:
        entries = read()
        while chunk := list(islice(entries, _CHUNK)):
            results += answer(engine, chunk)
    if as_json:
        print_data(
            '{"results": [' + ",\n".join(result.model_dump_json() for result in results) + "]}"
        )
    elif as_csv:
        print_csv(results)
    else:
        print_table(results)
    raise typer.Exit(any(isinstance(result, Failure) for result in results))


def _items(text: str) -> list[str | Path]:
    """A formula, a file, or a folder's files. Calculations often live in folders named Fe2O3."""
    is_present = os.path.exists(text)  # noqa: PTH110 (Path raises for an overlong name)
    with suppress(InputError):
        read_formula(text)
        if is_present:
            typer.echo(
                f"{text} is read as a formula. For the file or folder, write ./{text}", err=True
            )
        return [text]
    path = Path(text)
    if not text or not (is_present or kind_by_name(text) or text.startswith((".", os.sep))):
        return [text]
    if not (is_present and path.is_dir()):
        return [path]
    files: list[str | Path] = [
        file
        for file in sorted(path.rglob("*"))
        if kind_by_name(file.name)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError("invalid_file", f"The folder {text} has no CIF, POSCAR or CSV files.")
    return files
