"""Puts a target's stable ranges and its routes together, and says what they mean."""

from collections.abc import Iterator, Sequence

from hullcast.core.conditions import Conditions
from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import InputError, Notice
from hullcast.io.conditions import ATMOSPHERES, read_conditions
from hullcast.prediction.results import Interval, Stability, StatedConditions
from hullcast.prediction.wording import pressures_in_words
from hullcast.reactions import reactants, windows
from hullcast.synthesis.ranges import USUAL_TEMPERATURE, Scan, chosen
from hullcast.synthesis.results import Route, Synthesis
from hullcast.synthesis.routes import routes_to
from hullcast.thermo.hull import STABILITY_THRESHOLD, Phase
from hullcast.thermo.references import References
from hullcast.thermo.vibrations import gases

_UNTESTED = Notice(
    code="untested_ranking",
    message="Routes are ranked by the driving force that is left for the last step, once the "
    "precursors have reacted in pairs. That rule comes from the literature on precursor selection, "
    "and this ranking has not been tested against experiments. Check each one's hazards yourself.",
)


def choose_conditions(
    references: References, target: Stability, temperature: float | None, given: Conditions | None
) -> Conditions:
    """With any `temperature` in K, and with the atmosphere of any `given` conditions."""
    phase = reactants.at_usual_scale(target).phase
    if len(phase.composition.numbers) == 1 or phase.composition in gases():
        detail = f"The target must be a solid compound, and {target.formula} is none."
        raise InputError("invalid_request", detail)
    system = {*phase.composition.numbers, windows.OXYGEN}
    reactants.check_system(references, system, Conditions(USUAL_TEMPERATURE))
    scans = (
        [Scan(references, phase, given)] if given else _usual_scans(references, phase, temperature)
    )
    scan, kelvin = chosen(scans, temperature)
    return scan.conditions._replace(temperature=float(kelvin))


def plan_synthesis(
    references: References,
    target: Stability,
    precursors: Sequence[Stability],
    conditions: Conditions,
    *,
    limit: int,
    are_given: bool,
) -> Synthesis:
    """From the target's answer at the conditions, and the given or the usual precursors."""
    material, kelvin = reactants.at_usual_scale(target), conditions.temperature
    phase = material.phase
    scan, closed = (Scan(references, phase, one) for one in (conditions, Conditions(kelvin)))
    steps, beside = windows.oxygen_steps(references, material, conditions)
    stable, oxygen, routes, notices = None, None, list[Route](), list[Notice]()
    if not target.is_usable:
        message = "The target's energy can't be relied on, so it gets no route."
        notices.append(Notice(code="no_route", message=message))
    elif _is_hopeless(scan) and _is_hopeless(closed):
        notices.append(_never_stable(target, min(scan.least_distance(), closed.least_distance())))
    else:
        stable = scan.stable_range(kelvin)
        oxygen = steps.window and windows.in_bar(steps.window, beside)
        notices += _condition_notices(target, conditions, stable, oxygen)
        if are_given or not _is_hopeless(scan):
            routes = routes_to(references, material, precursors, conditions, limit)
            if not are_given:
                routes = [route for route in routes if _is_open(route, target)] or routes
            notices += _route_notices(routes, target, precursors if are_given else (), conditions)
    return Synthesis(
        target=target,
        conditions=StatedConditions.of(conditions),
        stable_range=stable,
        stable_range_intervals=stable and scan.end_intervals(stable),
        oxygen_range=oxygen,
        oxygen_range_intervals=oxygen and _oxygen_intervals(steps, beside),
        oxygen_map=windows.oxygen_map(references, material, beside),
        routes=routes,
        warnings=[*notices, *target.warnings],
    )


def _is_hopeless(scan: Scan) -> bool:
    """Whether it is stable at no temperature, and misses by more than an error could explain."""
    return not scan.stable_range(USUAL_TEMPERATURE) and (
        scan.at(USUAL_TEMPERATURE).is_ruled_out or scan.least_distance() > windows.METASTABLE_LIMIT
    )


def _usual_scans(references: References, target: Phase, temperature: float | None) -> list[Scan]:
    """The atmospheres in the order in which a laboratory would try them."""
    numbers, kelvin = target.composition.numbers, temperature or USUAL_TEMPERATURE

    def scans(*names: str) -> list[Scan]:
        listed = (read_conditions(kelvin, name) for name in names)
        return [Scan(references, target, conditions) for conditions in filter(None, listed)]

    if windows.OXYGEN not in numbers:
        own = [gas for gas in ("N2", "H2") if ATOMIC_NUMBERS[gas[0]] in numbers]
        return scans(*own or ["inert"], "closed")
    air, oxygen, inert, closed = scans("air", "oxygen", "inert", "closed")
    # Anything seems safest without oxygen, so an oxide is denied it only if it does harm.
    harm = min(s.at(kelvin).above_others for s in (air, oxygen)) - closed.at(kelvin).above_others
    return [air, oxygen, inert, closed] if harm > STABILITY_THRESHOLD else [air, oxygen]


def _is_open(route: Route, target: Stability) -> bool:
    """Whether the route and its last step may run downhill, but for the target's own distance."""
    error = route.reaction_energy - route.reaction_energy_interval[0]
    return (
        max(route.reaction_energy, route.last_step_energy or 0.0)
        <= error + target.energy_above_hull
    )


def _oxygen_intervals(steps: windows.Steps, conditions: Conditions) -> tuple[Interval, Interval]:
    most, least = steps.window_intervals
    return (
        windows.in_bar(least, conditions) if least else (0.0, 0.0),
        windows.in_bar(most, conditions) if most else (windows.MOST_OXYGEN, windows.MOST_OXYGEN),
    )


def _never_stable(target: Stability, least: float) -> Notice:
    message = (
        "No temperature or ordinary atmosphere makes it stable, so it gets no route. At best it "
        f"lies {least:.3f} eV/atom above the hull, without high pressure or the entropy of mixing."
    )
    if target.energy_source == "predicted" and target.basis != "structure":
        message += " That is from its formula alone, and `search` may find a lower structure."
    return Notice(code="never_stable", message=message)


def _condition_notices(
    target: Stability, conditions: Conditions, stable: Interval | None, oxygen: Interval | None
) -> Iterator[Notice]:
    kelvin = conditions.temperature
    if not (stable and stable[0] <= kelvin <= stable[1]):
        is_sure = target.verdict == "likely_unstable"
        doubt = "" if is_sure else ", though it misses by less than the error"
        elsewhere = (
            f"In this atmosphere it is stable from {stable[0]:.0f} to {stable[1]:.0f} K."
            if stable
            else "No other temperature makes it stable in this atmosphere."
        )
        message = f"It is not stable at {conditions}{doubt}. {elsewhere}"
        yield Notice(code="unstable_here", message=message)
    air = ATMOSPHERES["air"]["O2"]
    if oxygen and not oxygen[0] <= air <= oxygen[1]:
        needs = f"At {kelvin:g} K it needs {pressures_in_words(oxygen)} bar of O2"
        if oxygen[1] < air:
            message = f"It needs little oxygen. {needs}, so air would oxidise it."
            if oxygen[1] > air / 100:  # which is well within the usual error
                message = f"{needs}, so it may need less oxygen than air has."
            yield Notice(code="needs_low_oxygen", message=message)
        else:
            yield Notice(code="needs_high_oxygen", message=f"{needs}, which is more than air has.")


def _route_notices(
    routes: Sequence[Route], target: Stability, given: Sequence[Stability], conditions: Conditions
) -> Iterator[Notice]:
    yield from (n for precursor in given for n in precursor.warnings if n.code == "possible_typo")
    if not routes:
        held = {symbol for precursor in given for symbol in precursor.composition}
        foreign = " and ".join(sorted(held - {*target.composition, *"HCNO"}))
        whose = "These precursors don't" if given else "No usual precursors"
        cause = (
            f"They hold {foreign}, which the target does not."
            if foreign
            else "Each of its elements needs a source, among the precursors or in the atmosphere."
        )
        message = f"{whose} balance to the target at {conditions}. {cause}"
        yield Notice(code="no_route", message=message)
        return
    if not any(_is_open(route, target) for route in routes):
        message = f"At {conditions}, every route runs uphill, or ends at other solids on its way."
        yield Notice(code="no_route", message=message)
    used = {formula for route in routes for formula in route.precursors}
    if unused := [precursor.formula for precursor in given if precursor.formula not in used]:
        message = f"The routes that are listed need no {' or '.join(unused)}."
        yield Notice(code="input_ignored", message=message)
    for precursor in given:
        if precursor.energy_source == "predicted" and precursor.formula in used:
            message = (
                f"The energy of {precursor.formula} is predicted, and the intervals allow for that."
            )
            yield Notice(code="predicted_energy", message=message)
    yield _UNTESTED
