"""`hullcast relax`."""

import re
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from hullcast.cli.inputs import files_at, results_of
from hullcast.cli.output import CsvFlag, JsonFlag, check_one_format, print_results, printable
from hullcast.discovery.bundles import holds
from hullcast.prediction.results import Failure, RelaxedStructure, Results
from hullcast.prediction.tasks import RelaxationTask

_LONGEST_NAME = 60


class CellFormat(StrEnum):
    CIF = "cif"
    POSCAR = "poscar"


def relax(
    files: Annotated[list[Path], typer.Argument(help="Structure files, or folders of them.")],
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="A folder for the relaxed cells. No file is replaced."),
    ] = None,
    cell_format: Annotated[
        CellFormat, typer.Option("--format", case_sensitive=False, help="Of the files in --out.")
    ] = CellFormat.CIF,
    model: Annotated[str | None, typer.Option(help="By default, the most accurate.")] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Relax structures, and say how stable they are. Exits with 1 if any input fails."""
    check_one_format(as_json, as_csv)
    paths = [path for given in files for path in files_at(given)]
    if out:
        out.mkdir(parents=True, exist_ok=True)
    results: Results[RelaxedStructure | Failure] = Results()
    for result in results_of(RelaxationTask, paths, {"model": model}):
        results.append(result)
        if out and isinstance(result, RelaxedStructure):
            typer.echo(printable(f"Wrote {_write(result, out, cell_format)}"), err=True)
    print_results(results, as_json=as_json, as_csv=as_csv)
    if not (out or as_json or as_csv):
        typer.echo("To keep the relaxed cells, add --out FOLDER.", err=True)
    raise typer.Exit(any(isinstance(result, Failure) for result in results))


def _write(result: RelaxedStructure, folder: Path, cell_format: CellFormat) -> Path:
    """Named after its source, with a number where another cell has that name."""
    assert result.source
    source = Path(result.source.file.removesuffix(".gz"))
    # Every calculation's files are named alike, and its folder tells them apart.
    is_generic = source.name.upper() in ("POSCAR", "CONTCAR") and source.parent.name
    stem = f"{source.parent.name}-{source.name}" if is_generic else source.stem
    stem += "".join(f"-{part}" for part in (result.source.row, result.source.frame) if part)
    stem = re.sub(r"[^\w.()+-]", "_", stem).lstrip(".")[:_LONGEST_NAME] or "cell"
    is_cif = cell_format == CellFormat.CIF
    text, suffix = (result.cif, ".cif") if is_cif else (result.poscar, ".vasp")
    names = (stem + (f"-{number}" if number > 1 else "") + suffix for number in count(1))
    content = text.encode()
    path = next(p for name in names if not (p := folder / name).exists() or holds(p, content))
    path.write_bytes(content)
    return path
