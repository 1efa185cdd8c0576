"""Results as tables in the terminal."""

import sys
from collections import defaultdict
from collections.abc import Sequence

import typer
from tabulate import tabulate

from hullcast.discovery.joint_hull import Competitor
from hullcast.discovery.results import Candidate
from hullcast.discovery.substitution import Substituted
from hullcast.io.spreadsheet import headings_of
from hullcast.prediction.results import (
    Failure,
    Ordering,
    PredictedStructure,
    Prediction,
    Stability,
)
from hullcast.prediction.wording import with_interval

_NAMES_PER_WARNING = 5


def print_table(results: Sequence[Prediction | Failure | dict[str, str]]) -> None:
    """Answers go to standard output; warnings and errors follow on standard error."""
    if texts := [row for row in results if isinstance(row, dict)]:
        cells = [list(map(printable, row.values())) for row in texts]
        typer.echo(tabulate(cells, list(map(printable, texts[0])), disable_numparse=True))
    answers = [result for result in results if isinstance(result, Prediction)]
    if answers:
        rows = [_row(answer) for answer in answers]
        columns = sorted(headings_of(rows), key=lambda name: name != "source")
        cells = [[row.get(column, "") for column in columns] for row in rows]
        typer.echo(tabulate(cells, columns, disable_numparse=True))
        heated = (a.conditions for a in answers if isinstance(a, Stability) and a.conditions)
        where = f", at {stated.plain}" if (stated := next(heated, None)) else ""
        typer.echo(f"Energies are in eV/atom, with 90% intervals{where}.", err=True)
    subjects = defaultdict(list)
    for answer in answers:
        for notice in answer.warnings:
            place = f" in {_place(answer)}" if answer.source else ""
            subjects[notice.message].append(answer.formula + place)
    for message, named in subjects.items():
        formulas = list(dict.fromkeys(named))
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
    parts = {"block": source.block, "frame": source.frame, "row": source.row}
    return printable(", ".join([source.file, *(f"{k} {v}" for k, v in parts.items() if v)]))


def _row(answer: Prediction) -> dict[str, str]:
    row = {"source": _place(answer)} if answer.source else {}
    row["formula"] = answer.formula
    if isinstance(answer, Substituted):
        row |= {"substitution": printable(answer.label), "fraction": f"{answer.fraction:.3g}"}
        row |= _numbers({"mixing energy": answer.mixing_energy_per_atom, "volts": answer.voltage})
    if isinstance(answer, Candidate):
        row["structure"] = _structure_of(answer)
        row["neutral"] = "yes" if answer.charge_neutral else "no"
    elif isinstance(answer, PredictedStructure):
        row["space group"] = answer.relaxation.space_group_symbol or "?"
        row["type"] = answer.structure_type
    elif isinstance(answer, Stability) and answer.structure:
        found = answer.structure
        place = f", at {found.hull_distance:+.3f}" * (answer.basis != "structure")
        row["structure"] = f"found {found.relaxation.space_group_symbol}{place}"
    else:
        row["space group"] = str(answer.space_group or "")
        if relaxation := answer.relaxation:
            row["relaxed to"] = (
                f"{relaxation.space_group or '?'}, volume {relaxation.volume_change:+z.0%}"
                if relaxation.converged
                else "no minimum"
            )
    row["formation energy"] = with_interval(
        answer.formation_energy_per_atom, answer.formation_energy_interval
    )
    is_predicted = answer.model is not None
    if is_predicted and answer.dft_formation_energy_per_atom is not None:
        row["DFT"] = f"{answer.dft_formation_energy_per_atom:.3f}"
    if answer.computed is not None:
        row["computed"] = _computed(answer)
    if not isinstance(answer, Stability):
        return row | {"basis": answer.basis, "model": answer.model.name if answer.model else ""}
    joint = answer.joint_hull_distance if isinstance(answer, Competitor) else None
    if answer.gibbs_energy_per_atom is not None:
        row["Gibbs energy"] = with_interval(
            answer.gibbs_energy_per_atom, answer.gibbs_energy_interval
        )
    return row | {
        "source of energy": answer.energy_source,
        "hull distance": with_interval(answer.hull_distance, answer.hull_distance_interval),
        "P(stable)": "" if (chance := answer.probability_stable) is None else f"{chance:.2f}",
        "verdict": answer.verdict.replace("_", " "),
        **_numbers({"beside the others": joint}),
        **_mixing(getattr(answer.structure or answer, "ordering", None)),
        **_numbers({"predicted energy": answer.predicted_formation_energy_per_atom}),
        **_numbers({"below competitors": answer.stability_margin}),
        **_numbers({"entropy makes up at K": answer.entropy_temperature}, decimals=0),
        "measured against": _hull_there(answer),
    }


def _numbers(values: dict[str, float | None], decimals: int = 3) -> dict[str, str]:
    return {name: f"{value:.{decimals}f}" for name, value in values.items() if value is not None}


def _mixing(ordering: Ordering | None) -> dict[str, str]:
    if ordering is None:
        return {}
    return {"mixes above": f"{'/'.join(ordering.elements)} {ordering.temperature:.0f} K"}


def _computed(answer: Prediction) -> str:
    if answer.is_computed is False:
        return "in other groups" if answer.computed else "no"
    return "yes" if answer.is_computed else "the formula"


def _structure_of(candidate: Candidate) -> str:
    if candidate.structure:
        return f"found {candidate.structure.relaxation.space_group_symbol}"
    likeliest = candidate.space_groups[0]
    return "none found" if candidate.searched else f"maybe {likeliest.symbol}"


def _hull_there(answer: Stability) -> str:
    if not answer.decomposition:
        return "the learned hull" if answer.hull_model else "the computed phases"
    if answer.verdict == "stable" and answer.energy_source != "given":
        return "itself, a known stable phase"
    if answer.conditions or not (answer.reference and answer.reference.is_stable):
        return " + ".join(product.formula for product in answer.decomposition)
    return f"the best known {answer.reference.formula}"
