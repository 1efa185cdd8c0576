"""Likely meanings of mistyped formulas. They are only ever suggested, never applied."""

import re
from functools import cache, lru_cache

from pymatgen.core import Element

from hullcast.core.elements import ATOMIC_NUMBERS, MAX_ATOMIC_NUMBER
from hullcast.io.formulas.markup import ADDUCT_DOT

_SELDOM_MET = {"He", "Ne", "Ar", "Kr", "Po", "At", "Rn", "Fr", "Ra", "Ac", "Pa", "Np", "Pu", "Pm"}
_EVERYDAY = {s for s, z in ATOMIC_NUMBERS.items() if z <= MAX_ATOMIC_NUMBER} - _SELDOM_MET
_COMMON_NAMES = (
    "water:H2O ice:H2O graphite:C diamond:C salt:NaCl silica:SiO2 quartz:SiO2 alumina:Al2O3 "
    "rutile:TiO2 anatase:TiO2 hematite:Fe2O3 magnetite:Fe3O4 aluminium:Al sulphur:S caesium:Cs"
)
# Runs of capitals that far more often mean what they say than cobalt, holmium or osmium.
_FAMILIAR_CAPITALS = re.compile(
    r"COOH|CO[23]?(?![\dO])|HF\d?$|CS2$|SCN|(?:HO|OS|YB)(?!\d*O\d*$)|YBO3"
)


def named_substance(typed: str) -> str | None:
    """The formula of a name such as water, lithium or Li metal."""
    if not re.search("[a-z]{3}|^Tin$", typed) or re.search(r"[\d(]", typed):
        return None
    name = re.sub(r"(?i)^(?:metallic|pure) | (?:metal|foil)$", "", typed.strip())
    is_symbol = name != typed.strip() and name in ATOMIC_NUMBERS
    return name if is_symbol else _common_names().get(name.lower())


def are_several_compounds(typed: str) -> bool:
    """Whether spaces part it into whole formulas, and not into elements or groups."""
    parts = typed.split()
    return len(parts) > 1 and all(re.match(r"(?:[A-Z][a-z]?[\d.]*\(?){2}", part) for part in parts)


@cache
def _common_names() -> dict[str, str]:
    elements = {Element(symbol).long_name.lower(): symbol for symbol in _EVERYDAY}
    return elements | dict(pair.split(":") for pair in _COMMON_NAMES.split())


def zero_for_oxygen(formula: str) -> str | None:
    """The formula with O restored, where an amount such as 203 or 02 gives the slip away."""
    if "0" not in formula:
        return None
    parts = []
    for part in formula.split(ADDUCT_DOT):
        mended = re.sub(r"(?<=[A-Za-z)(])0(?=\d)", "O", part)
        if not re.search("O(?![a-z])", part):
            mended = re.sub(r"(?<=[A-Za-z)][2-9])0(?=[1-9]\d?(?![\d.]))", "O", mended)
        if ADDUCT_DOT in formula:
            mended = re.sub(r"^([\d./]*H2)0$", r"\1O", mended)
        parts.append(mended)
    mended = ADDUCT_DOT.join(parts)
    return mended if mended != formula else None


def mended_spellings(formula: str) -> list[str]:
    """Candidates for a formula that can't be read, likeliest first."""
    oxygen = re.sub(r"(?<![\d.])0(?![.])", "O", zero_for_oxygen(formula) or formula)
    lookalikes = [oxygen.replace("AI", "Al"), re.sub("(?<![ACT])l", "I", oxygen)]
    return [oxygen, *lookalikes, _recased(oxygen)]


def likelier_meaning(formula: str) -> str | None:
    """For a formula that reads as it stands, what was more probably meant."""
    if re.fullmatch(r"(?!C\d)[A-Z][a-z]?20", formula):
        return formula[:-1] + "O"
    mended = re.sub(r"COO(?=\d)", "CoO", formula.replace("CI", "Cl"))
    if mended == formula and formula.isupper():
        unfamiliar = _FAMILIAR_CAPITALS.sub("-", formula)
        if any(pair.title() in _EVERYDAY for pair in re.findall("(?=([A-Z]{2}))", unfamiliar)):
            mended = _recased(formula)
    return mended if mended != formula else None


def _recased(formula: str) -> str:
    recased = re.sub("[A-Za-z]+", lambda run: "".join(_symbols(run[0].lower())) or run[0], formula)
    return re.sub(r"(?<=.)Co3(?=$|[)·])", "CO3", recased)


@lru_cache(maxsize=1024)
def _symbols(letters: str) -> tuple[str, ...]:
    """The letters as the fewest everyday symbols, or nothing where they are not symbols."""
    spellings = []
    for length in (2, 1):
        first, rest = letters[:length].title(), letters[length:]
        if first in _EVERYDAY and (not rest or _symbols(rest)):
            spellings.append((first, *(_symbols(rest) if rest else ())))
    return min(spellings, key=len, default=())
