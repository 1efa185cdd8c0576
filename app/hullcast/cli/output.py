"""Results in the terminal."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import typer
from tabulate import tabulate

from hullcast.discovery.results import Candidate
from hullcast.io.spreadsheet import headings_of
from hullcast.prediction.results import Failure, Interval, Prediction, Results, Stability

JsonFlag = Annotated[bool, typer.Option("--json", help="Print what the service would answer.")]
CsvFlag = Annotated[bool, typer.Option("--csv", help="Print CSV.")]

_NAMES_PER_WARNING = 5


def check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("Choose --json or --csv, not both.")


def print_data(text: str) -> None:
    """As UTF-8, whatever the console's encoding, since it is meant for a file or a program."""
    typer.echo(text.encode(), nl=not text.endswith("\n"))


def print_results(results: Sequence[Prediction | Failure], *, as_json: bool, as_csv: bool) -> None:
    if as_json:
        print_data(Results(results).to_json())
    elif as_csv:
        print_data(Results(results).to_csv())
    else:
        print_table(results)


def print_table(results: Sequence[Prediction | Failure]) -> None:
    """Answers go to standard output; warnings and errors follow on standard error."""
    answers = [result for result in results if isinstance(result, Prediction)]
    if answers:
        rows = [_row(answer) for answer in answers]
        columns = sorted(headings_of(rows), key=lambda name: name != "source")
        cells = [[row.get(column, "") for column in columns] for row in rows]
        typer.echo(tabulate(cells, columns, disable_numparse=True))
        typer.echo("Energies are in eV/atom, with 90% intervals.", err=True)
    subjects = defaultdict(list)
    for answer in answers:
        for notice in answer.warnings:
            subjects[notice.message].append(answer.formula)
    for message, formulas in subjects.items():
        more = len(formulas) - _NAMES_PER_WARNING
        names = ", ".join(formulas[:_NAMES_PER_WARNING]) + (f" and {more} more" if more > 0 else "")
        typer.echo(printable(f"Warning for {names}: {message}"), err=True)
    for failure in (result for result in results if isinstance(result, Failure)):
        place = f" in {_place(failure)}" if failure.source else ""
        typer.echo(printable(f"Error{place}: {failure.error.detail}"), err=True)


def printable(text: str) -> str:
    """Control characters in a file's name or contents must not drive the terminal."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def _place(result: Prediction | Failure) -> str:
    if (source := result.source) is None:
        return ""
    part = (
        f", row {source.row}" if source.row else f", block {source.block}" if source.block else ""
    )
    return printable(source.file + part)


def _row(answer: Prediction) -> dict[str, str]:
    row = {"source": _place(answer)} if answer.source else {}
    row["formula"] = answer.formula
    if isinstance(answer, Candidate):
        row["likeliest group"] = (
            f"{answer.space_groups[0].symbol} ({answer.space_groups[0].probability:.0%})"
        )
        row["neutral"] = "yes" if answer.charge_neutral else "no"
    else:
        row["space group"] = str(answer.space_group or "")
    if relaxation := answer.relaxation:
        row["relaxed to"] = (
            f"{relaxation.space_group or '?'}, volume {relaxation.volume_change:+z.0%}"
            if relaxation.converged
            else "no minimum"
        )
    row["formation energy"] = _with_interval(
        answer.formation_energy_per_atom, answer.formation_energy_interval
    )
    if not isinstance(answer, Stability):
        return row | {"basis": answer.basis, "model": answer.model.name if answer.model else ""}
    products = [product.formula for product in answer.decomposition or []]
    is_itself = bool(products) and answer.reference is not None and answer.reference.is_stable
    return row | {
        "source of energy": answer.energy_source,
        "hull distance": _with_interval(answer.hull_distance, answer.hull_distance_interval),
        "P(stable)": f"{answer.probability_stable:.2f}",
        "hull there": f"known stable {answer.formula}"
        if is_itself
        else " + ".join(products) or "learned",
    }


def _with_interval(value: float, interval: Interval | None) -> str:
    return f"{value:.3f}" + (f" ± {(interval[1] - interval[0]) / 2:.3f}" if interval else "")
