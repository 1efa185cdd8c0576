"""`hullcast relax`, which writes each cell as soon as it has it, so that a kill loses little."""

import re
import sys
from contextlib import closing
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.inputs import materials_of
from hullcast.cli.operations import with_parameters_of
from hullcast.cli.output import rows_report, show
from hullcast.cli.tables import printable
from hullcast.discovery.bundles import CellResults, holds
from hullcast.io.files import FileReader
from hullcast.operations.batches import relax_batch
from hullcast.operations.declaration import operation_of
from hullcast.prediction.results import Failure, RelaxedStructure
from hullcast.prediction.tasks import RelaxationTask
from hullcast.runtime import open_backend

_RELAX = operation_of(relax_batch)
_LONGEST_NAME = 60


class CellFormat(StrEnum):
    CIF = "cif"
    POSCAR = "poscar"
    VASP = "vasp"  # a folder of inputs for each


@with_parameters_of(_RELAX)
def relax(
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="A folder for the relaxed cells. No file is replaced."),
    ] = None,
    cell_format: Annotated[
        CellFormat,
        typer.Option("--format", case_sensitive=False, help="`vasp` adds INCAR and the rest."),
    ] = CellFormat.CIF,
    **typed: Any,
) -> None:
    if out:
        out.mkdir(parents=True, exist_ok=True)
    reader = FileReader(RelaxationTask.request_type, _RELAX.typed_options(typed))
    items, how = materials_of(typed["structures"]).items(reader), {"cores": typed["cores"]}
    results = CellResults[RelaxedStructure | Failure]((), None, reader.passed_over, "relaxed")
    with closing(open_backend()) as backend:
        for result in backend.answers(RelaxationTask, items, progress=sys.stderr.isatty(), **how):
            results.append(result)
            if out and isinstance(result, RelaxedStructure) and cell_format != CellFormat.VASP:
                for cell in result.orderings or [result]:
                    path = _write(
                        cell.model_copy(update={"source": result.source}), out, cell_format
                    )
                    typer.echo(printable(f"Wrote {path}"), err=True)
    report = rows_report(results, "" if out else "To keep the relaxed cells, add --out FOLDER.")
    show(results, report, typed | {"out": cell_format == CellFormat.VASP and out})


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
