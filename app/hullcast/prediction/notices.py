"""The warnings of an evaluation's row, in words."""

from collections.abc import Iterator, Sequence

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice, WarningCode
from hullcast.prediction.evaluation import Evaluation
from hullcast.prediction.known import Known
from hullcast.thermo.hull import Phase
from hullcast.thermo.references import References
from hullcast.thermo.stability import CHANCE_GRADES, is_within_threshold

# These are about the cell, and so hold whatever the source of its energy.
_CELL_FAULTS = ("sparse_cell", "not_converged", "collapsed", "fell_apart")
_LEARNED = "the hull is a model's estimate, and a distance near 0 means on or below it"
_NO_REFERENCES = Notice(
    code="no_references",
    message=f"No reference phases are loaded, so {_LEARNED}. For the exact hull and decomposition "
    "products, run `hullcast references fetch`.",
)
_UNSETTLED = Notice(
    code="unsettled",
    message="The formula alone leaves it open, and the chance is that of any guess like it. A "
    "structure search would settle it: ask for its structures, or predict it with `search`.",
)
_EQUILIBRIUM_ONLY = Notice(
    code="equilibrium_only",
    message="At a temperature, this is the equilibrium of perfect solids and gases. Melting, "
    "evaporation, vacancies, mixing and kinetics are left out, and polymorphs keep their order.",
)
_NO_LIST = Notice(
    code="reference_gap",
    message="Without the list of computed phases, the hull at a temperature lacks phases such as "
    "Fe3O4. Run `hullcast references fetch`.",
)
_UNANCHORED = Notice(
    code="unanchored",
    message="No measured compound has its oxidation states, so its Gibbs energy is less sure, and "
    "the interval is wider.",
)
# Where this share of its atoms is unanchored, that is a large part of a compound's interval.
_UNANCHORED_SHARE = 0.05


def stability_notices(table: Evaluation, row: int) -> Iterator[Notice]:
    if table.estimates:
        is_predicted = table.sources[row] == "predicted"
        yield from (
            n for n in table.estimates.notices[row] if is_predicted or n.code in _CELL_FAULTS
        )
    for code, rows in table.judgement.flags.items():
        if rows[row]:
            yield Notice(code=code, message=_flag_message(table, row, code))
    yield from hull_notices(table, row)
    if table.heating and table.heating.unanchored[row] > _UNANCHORED_SHARE:
        yield _UNANCHORED
    if table.sources[row] == "predicted":
        yield from () if table.heating else _match_notices(table, row)
        yield from _doubt_notices(table, row)


def hull_notices(table: Evaluation, row: int) -> Iterator[Notice]:
    references, composition = table.references, table.materials[row].composition
    if table.plan.hull_network:
        return
    is_computed = table.sources[row] == "computed"
    if not table.points:
        if references.fault:
            message = f"The reference phases can't be read, so {_LEARNED}. {references.fault}"
            yield Notice(code="references_unreadable", message=message)
        elif not is_computed:
            yield _NO_REFERENCES
        return
    if table.hulls.has_gap[row] and not is_computed:
        yield _gap_notice(table, row)
    # The list of computed phases fills the holes that suspect rows leave. With it, only its own
    # distances still depend on those rows.
    if suspects := references.suspects_at(composition):
        if table.known[row].computed or not references.is_amended:
            yield from suspect_notices(suspects)
    elif not references.is_amended and references.leaves_out(composition):
        yield from suspect_notices([Phase(composition, 0.0)])
    if table.distances.uses_references[row]:
        yield from estimate_notices([p for p, _ in table.point_at(row).products if p.half_width])
    if table.heating:
        yield from heat_notices(references)


def heat_notices(references: References) -> list[Notice]:
    """What holds for every answer at a temperature."""
    return [_EQUILIBRIUM_ONLY] if references.is_amended else [_EQUILIBRIUM_ONLY, _NO_LIST]


def dft_notices(known: Known, low: float, high: float) -> Iterator[Notice]:
    if (energy := known.dft_energy) is not None and not low <= energy <= high:
        message = (
            f"DFT gives {energy:.3f} eV/atom for this formula and symmetry, which lies outside "
            "the predicted interval. For that phase, trust DFT."
        )
        yield Notice(code="differs_from_dft", message=message)


def suspect_notices(suspects: Sequence[Phase]) -> Iterator[Notice]:
    if names := " and ".join(phase.composition.as_written for phase in suspects):
        message = (
            f"The Materials Project has computed {names}, but the public table's energy seems far "
            "too low, and was left out of the hull. With it this answer would differ, and so may "
            "the Materials Project's website."
        )
        yield Notice(code="suspect_reference", message=message)


def estimate_notices(phases: Sequence[Phase]) -> Iterator[Notice]:
    """Warns that an answer rests on phases whose energies are estimates."""
    places = [
        f"{phase.composition.as_written} is "
        + (
            f"predicted to within {phase.half_width:.2f} eV/atom"
            if phase.half_width
            else "put just below the hull of the others, and may lie deeper"
        )
        for phase in phases
    ]
    if places:
        message = f"This rests on phases whose DFT energies aren't at hand: {'; '.join(places)}."
        yield Notice(code="estimated_phase", message=message)


def _flag_message(table: Evaluation, row: int, code: WarningCode) -> str:
    if code == "trapped_molecules":
        return (
            f"Some of the {SYMBOLS[table.judgement.surplus_elements[row]]} can carry no charge, "
            "but the Materials Project's energy scale corrects all of it as ions. Without that "
            "correction the verdict would be worse, so there is none."
        )
    if code == "unresolved_disorder":
        return "The energy is an ordered form's, which disorder lies above, so there is no verdict."
    if code == "unknown_hull":
        return (
            "The learned hull lacks one of these elements, and the references don't make up for "
            "it, so there is no verdict. Run `hullcast references fetch`."
        )
    fault = "far below the hull"
    if table.estimates:
        fault = f"far from the predicted {table.estimates.energies[row]:.2f} eV/atom"
    return (
        f"The given energy is {fault}, so there is no verdict. Check that it is a formation energy "
        "in eV/atom, on the Materials Project's GGA/GGA+U energy scale with MP2020 corrections."
    )


def _gap_notice(table: Evaluation, row: int) -> Notice:
    numbers, known = table.materials[row].composition.numbers, table.references.elements
    if missing := " or ".join(SYMBOLS[z] for z in numbers if z not in known):
        cause = f"hold nothing with {missing}"
    elif not table.plan.hull_model.card.supports(numbers):
        cause = "are few, and no model can check them for gaps here"
    else:
        cause = "seem to lack stable phases here"
    effect = "the true distance may be larger" if table.distances.uses_references[row] else _LEARNED
    message = f"The references {cause}, so {effect}. Import the missing phases to mend that."
    return Notice(code="reference_gap", message=message)


def _match_notices(table: Evaluation, row: int) -> Iterator[Notice]:
    """Warns where a cell is probably a computed phase, and DFT gives that another verdict."""
    if table.judgement.match_chances[row] <= 0.5:
        return
    distance = table.dft_distance(row)
    if is_within_threshold(distance) != is_within_threshold(table.distances.values[row]):
        message = (
            f"DFT puts the phase of this formula and space group {distance:.3f} eV/atom above the "
            "hull. This cell is probably that phase, so the chance follows DFT."
        )
        yield Notice(code="differs_from_dft", message=message)


def _doubt_notices(table: Evaluation, row: int) -> Iterator[Notice]:
    """Why a prediction is left open, or why its chance isn't what its interval suggests."""
    distance, half_width, chance = (float(column[row]) for column in table.distances[:3])
    if table.judgement.match_chances[row] > 0.5 or not chance > 0:
        return
    if not table.materials[row].cells and table.verdict(row) == "uncertain":
        yield _UNSETTLED
        return
    if table.heating:  # its interval and its leeway explain the chance
        return
    low, middle, high = (is_within_threshold(distance + side * half_width) for side in (-1, 0, 1))
    uncertain, likely = CHANCE_GRADES
    if (middle and chance < uncertain) or (high and chance < likely):
        message = (
            "The predicted energy lies near the hull or below it, but new compounds like this one "
            "often turn out higher than predicted. The chance allows for that."
        )
    elif (not middle and chance >= likely) or (not low and chance >= uncertain):
        message = (
            "The predicted energy lies above the hull, but compounds like this one mostly turn out "
            "stable all the same. The chance allows for that."
        )
    else:
        return
    yield Notice(code="chance_disagrees", message=message)
