"""Temperatures and atmospheres, as people type them."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from hullcast.core.conditions import COLDEST, GASES, HOTTEST, TRACE, Conditions
from hullcast.core.errors import InputError, quote
from hullcast.io.formulas.grammar import count_atoms

ATMOSPHERES: dict[str, dict[str, float]] = {
    "air": {"O2": 0.21, "CO2": 4e-4, "H2O": 0.01},
    "oxygen": {"O2": 1.0},
    "inert": {},
}
_NOBLE_GASES = ("Ar", "He")
_BY_LOWER_CASE = {gas.lower(): gas for gas in (*GASES, *_NOBLE_GASES)} | {
    "argon": "Ar",
    "nitrogen": "N2",
    "hydrogen": "H2",
}
_LEAST_PRESSURE, _MOST_PRESSURE = 1e-100, 1e3  # bar
_ZERO_CELSIUS = 273.15
_TEMPERATURE = re.compile(r"(\d+(?:\.\d*)?) *[°º]? *([kc]?)")


def read_conditions(
    temperature: float | str | None, atmosphere: str | Mapping[str, float] | None
) -> Conditions | None:
    """None where neither is given, which means 0 K.

    >>> print(read_conditions("900 °C", "O2=1e-15"))
    1173.15 K in 1e-15 bar of O2
    """
    if temperature is None:
        if atmosphere is not None:
            raise _invalid("An atmosphere needs a temperature too.")
        return None
    name = atmosphere.strip().lower() if isinstance(atmosphere, str) else None
    if atmosphere is None or name == "closed":
        return Conditions(_kelvin(temperature))
    if name in ATMOSPHERES:
        return Conditions(_kelvin(temperature), name, tuple(ATMOSPHERES[name].items()))
    pressures = _completed(_pressures(atmosphere))
    supplied = tuple((gas, pressures[gas]) for gas in GASES if gas in pressures)
    return Conditions(_kelvin(temperature), "given" if supplied else "inert", supplied)


def _kelvin(typed: float | str) -> float:
    if isinstance(typed, str):
        if not (match := _TEMPERATURE.fullmatch(_plain(typed[:50]).replace("oc", "c"))):
            raise _invalid(f"{quote(typed)} is no temperature. Write it as 1173 or 900C.")
        typed = float(match[1]) + _ZERO_CELSIUS * (match[2] == "c")
    if not COLDEST <= typed <= HOTTEST:
        raise _invalid(
            f"The temperature must be from {COLDEST} to {HOTTEST} K, and is {typed:g} K. For "
            "Celsius, add a C. For room temperature give 300, and for 0 K leave it out."
        )
    return round(float(typed), 6)


def _pressures(atmosphere: str | Mapping[str, float]) -> dict[str, float]:
    """From a mapping, or from text such as `O2=0.2,CO2=4e-4`. A gas named alone is at 1 bar."""
    pairs: list[tuple[str, object]]
    if isinstance(atmosphere, str):
        text = re.sub(r" *[=:] *", "=", re.sub(r"""[{}"']| *bar\b""", "", _plain(atmosphere[:300])))
        parts = [part.partition("=") for part in re.findall(r"[^,;\s]+", text)]
        pairs = [(gas, bar if sign else 1.0 if len(parts) == 1 else "") for gas, sign, bar in parts]
    else:
        pairs = list(atmosphere.items())
    if not pairs:
        raise _invalid("The atmosphere names no gas. For one that supplies none, give inert.")
    pressures: dict[str, float] = {}
    for name, bar in pairs:
        if (gas := _BY_LOWER_CASE.get(_plain(name))) is None:
            typed = atmosphere if isinstance(atmosphere, str) else name
            raise _invalid(
                f"{quote(typed)} is no atmosphere. Give air, oxygen, inert, closed, or pressures "
                f"in bar, such as O2=1e-15,CO2=4e-4. The gases are {', '.join(GASES)} and Ar."
            )
        if gas in pressures:
            raise _invalid(f"The atmosphere names {gas} twice.")
        pressures[gas] = _bar(gas, bar)
    return {gas: bar for gas, bar in pressures.items() if gas not in _NOBLE_GASES}


def _bar(gas: str, typed: object) -> float:
    with suppress(ValueError, OverflowError):
        if _LEAST_PRESSURE <= (bar := float(str(typed))) <= _MOST_PRESSURE:
            return bar
    raise _invalid(
        f"{gas} needs a pressure from {_LEAST_PRESSURE:g} to {_MOST_PRESSURE:g} bar, as in "
        f"{gas}=0.05. Leave out a gas that is absent."
    )


def _completed(pressures: dict[str, float]) -> dict[str, float]:
    """Gases that fix the chemical potential of each of their elements, and none of them twice."""
    elements = sorted({z for gas in pressures for z in count_atoms(gas)})
    if len(pressures) < len(elements) and pressures.keys() & {"CO2", "H2O"}:
        pressures = {"O2": TRACE} | pressures  # which these always carry
    atoms = [[float(count_atoms(gas).get(z, 0)) for z in elements] for gas in pressures]
    names = " and ".join(pressures)
    if atoms and np.linalg.matrix_rank(atoms) < len(pressures):
        raise _invalid(f"{names} react with each other, so one pressure follows. Leave one out.")
    if len(pressures) < len(elements):
        raise _invalid(
            f"With {names} alone, the elements' chemical potentials aren't fixed. Add the gas that "
            "it is in balance with, such as CO2 for CO, H2 for NH3 or H2S, or O2 for SO2."
        )
    return pressures


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-").strip().lower()


def _invalid(detail: str) -> InputError:
    return InputError("invalid_request", detail)
