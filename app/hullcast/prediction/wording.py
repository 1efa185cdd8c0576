"""Parts of answers in words, for terminals, pictures and warnings."""

from hullcast.prediction.results import Interval, StatedConditions


def with_interval(value: float, interval: Interval | None) -> str:
    return f"{value:z.3f}" + (f" ± {(interval[1] - interval[0]) / 2:.3f}" if interval else "")


def conditions_in_words(conditions: StatedConditions | None) -> str:
    if conditions is None:
        return "This is at 0 K, with no entropy or kinetics."
    return f"This is at {conditions.plain}, with no melting, vacancies or kinetics."


def pressures_in_words(pressures: Interval) -> str:
    """
    >>> pressures_in_words((2e-21, 3.1e-6)), pressures_in_words((0, 0.5))
    ('2e-21 to 3e-06', 'under 0.5')
    """
    low, high = (f"{bar:.0e}" if bar < 0.01 else f"{float(f'{bar:.1g}'):g}" for bar in pressures)
    return f"{low} to {high}" if pressures[0] else f"under {high}"
