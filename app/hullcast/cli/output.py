"""Where a result goes: to the terminal, to a program that reads it, or to files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.tables import print_table, printable
from hullcast.operations.declaration import Operation, Report
from hullcast.plotting.figures import ImageFormat
from hullcast.prediction.results import Failure

_IMAGE_FORMATS: dict[str, ImageFormat] = {".svg": "svg", ".png": "png"}


def check_image_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _IMAGE_FORMATS:
        raise typer.BadParameter("The picture's name must end in .svg or .png.")
    return path


JsonFlag = Annotated[bool, typer.Option("--json", help="Print what the service would answer.")]
CsvFlag = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Picture = Annotated[
    Path | None, typer.Option(help="Also draw it, to a .svg or .png.", callback=check_image_path)
]
Out = Annotated[
    Path | None,
    typer.Option(
        file_okay=False, help="A folder for the table, and each structure's CIF and VASP inputs."
    ),
]


def check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("Choose --json or --csv, not both.")


def rows_report(rows: Sequence[object], remark: str = "") -> Report:
    return Report(rows, remark, has_failed=any(isinstance(row, Failure) for row in rows))


def draw(operation: Operation, result: object, path: Path | None) -> None:
    if path and operation.draw:
        path.write_bytes(operation.draw(result, _IMAGE_FORMATS[path.suffix.lower()]))


def show(result: Any, report: Report, typed: Mapping[str, Any]) -> None:
    """As --json, --csv and --out say. Ends the command, with 1 if any input has failed."""
    as_json, as_csv = typed.get("as_json"), typed.get("as_csv")
    if as_json or as_csv:
        text = result.to_json() if as_json else result.to_csv()
        # As UTF-8, whatever the console's encoding, since it is meant for a file or a program.
        typer.echo(text.encode(), nl=not text.endswith("\n"))
    elif report.remark:
        typer.echo(printable(report.remark), err=True)
    if not (as_json or as_csv):
        print_table(report.rows)
    for line in report.summary.splitlines():
        typer.echo(printable(line), err=bool(as_json or as_csv))
    for notice in () if as_json else getattr(result, "warnings", ()):
        typer.echo(printable(f"Warning: {notice.message}"), err=True)
    if folder := typed.get("out"):
        table, *files = result.bundle().save(folder)
        count = len({file.parent for file in files})
        typer.echo(printable(f"Wrote {table}. Folders of structures beside it: {count}."), err=True)
    raise typer.Exit(report.has_failed)
