"""Reduces a typed formula to element symbols, amounts, brackets and the adduct dot."""

import html
import re
import unicodedata

from pymatgen.core import Element

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.io.typography import PLAIN_CHARACTERS, SUBSCRIPTS

ADDUCT_DOT = "·"


class FormulaError(ValueError):
    """Why a formula can't be read, as a clause."""


_MARKED_SUBSCRIPT = re.compile(r"<sub>([^<]*)</sub>|_\{([^}]*)\}|_(\d+(?:\.\d+(?!\d*H_2))?)?", re.I)
_TYPESETTING = re.compile(r"\\(?:ce|ch|mathrm|text|textrm|rm)\b|\\[,;! ]|\$|</?(?:i|b|em|span)>")
_ION = "it is an ion, not a neutral compound. Give a whole compound, without charges"

_GREEK_NAMES = "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|sigma|omega"
_POLYMORPH_PREFIX = re.compile(
    rf"^(\\?(?:{_GREEK_NAMES})|[α-ω]\d?|[chmortw]|\d+[HRCT]d?)'*\s?-\s?", re.I
)
_TRAILING_WORD = re.compile(r"(?<=.)\s*\(\s*([a-z]+|[A-Z][a-z]{3,}|[α-ω])\s*\)$")
_ROMAN_NUMERALS = {"I": 1, "II": 2, "III": 3, "IV": 4, "V": 5, "VI": 6, "VII": 7, "VIII": 8}
_OXIDATION_STATE = re.compile(rf"([A-Z][a-z]?)([\d.]*)\s?\(({'|'.join(_ROMAN_NUMERALS)})\)")

_WATERS = r"(?:\d+(?:[./]\d+)?)?\s*(?:[HD]2[O0]|\([HD]2O\))"
# Nobody writes an amount of 0 or 1 before a hydrate's dot, so there the dot is a decimal point.
_HYDRATE_PERIOD = re.compile(rf"(?<![A-Za-z)\]][01])\s*\.\s*(?={_WATERS}$)")
_HYDRATE_SPACE = re.compile(r"(?<=[\w)\]])\s+(?=\d+(?:[./]\d+)?[HD]2O$)")
_SOLVENTS = "NH3|HCl|HF|HBr|CO2|SO2|H2O2|CH3OH|C2H5OH"
_AMBIGUOUS_DOT = re.compile(
    rf"[A-Za-z)\]]\.\d|O(?![01]\.)\d+\.\d+[A-Z][^·]*O(?![a-z])|(?<![A-Za-z][01])\.\d+(?:{_SOLVENTS})$"
    r"|[A-Za-z]1·\d"
)


def plain_formula(typed: str) -> tuple[str, str | None]:
    """The formula in plain notation, and the polymorph label taken off it, if any."""
    if typed.isascii() and typed.isalnum():
        return typed, None
    text = _without_typesetting(typed)
    text, label = _without_labels(text)
    text = _OXIDATION_STATE.sub(_without_oxidation_state, text)
    return _with_adduct_dots(text), label


def _without_typesetting(typed: str) -> str:
    text = html.unescape(typed).translate(PLAIN_CHARACTERS).strip()
    text = re.sub(r"\\cdot|\\bullet|[*•∙⋅・]", ADDUCT_DOT, text).replace("\\delta", "δ")
    text = _TYPESETTING.sub("", text)
    if re.search(r"[⁺⁻]|(?:\^|<sup>)\{?\d*[+-]", text):
        raise FormulaError(_ION)
    if re.search(r"[⁰¹²³⁴-⁹^]|<sup>", text):
        raise FormulaError("it has a superscript. Leave out charges and isotope numbers")
    if re.search(r"\d[¼-¾⅐-⅞]", text):
        raise FormulaError("it has a mixed fraction. Write the amount as a decimal")
    text = _MARKED_SUBSCRIPT.sub(lambda m: "".join(m.groups("")).translate(SUBSCRIPTS), text)
    # Digits on the line after subscript digits start a new number.
    text = re.sub(r"(?<=[₀-₉])\.(?=[0-9])", ADDUCT_DOT, text)
    text = re.sub(r"(?<=[₀-₉])(?=[1-9])", " ", text)
    text = unicodedata.normalize("NFKC", text).translate(PLAIN_CHARACTERS)
    return re.sub(r"\s+", " ", text).strip()


def _without_labels(text: str) -> tuple[str, str | None]:
    label = None
    if (suffix := _TRAILING_WORD.search(text)) and suffix[1] not in ("x", "y", "z", "n", "δ"):
        if suffix[1] in ("l", "g", "aq", "liquid", "gas", "amorphous", "glass"):
            raise FormulaError(f"({suffix[1]}) is not a crystal, and hullcast knows crystals only")
        label = None if suffix[1] in ("s", "cr", "solid") else suffix[1]
        text = text[: suffix.start()]
    if (prefix := _POLYMORPH_PREFIX.match(text)) and prefix[1] not in ATOMIC_NUMBERS:
        label, text = prefix[1], text[prefix.end() :]
    return text, label


def _without_oxidation_state(match: re.Match[str]) -> str:
    symbol, amount, numeral = match.groups()
    is_last = not re.search("[A-Za-z]", match.string[match.end() :])
    could_be_elements = numeral in ("I", "V", "IV", "VI")
    is_known = (
        symbol in ATOMIC_NUMBERS and _ROMAN_NUMERALS[numeral] in Element(symbol).oxidation_states
    )
    if could_be_elements and (is_last or not is_known):
        raise FormulaError(
            f"({numeral}) could be an oxidation state or elements. Leave out the one, "
            "or write the other without brackets"
        )
    if is_last and match.start() == 0:
        raise FormulaError(_ION)
    return symbol + amount


def _with_adduct_dots(text: str) -> str:
    if re.search(r"(?<!\d[eE])(?:\+\d*(?:$|[)\]A-Z ])|-\d*[)\]]?$)", text):
        raise FormulaError(_ION)
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    # (Mg0.9,Fe0.1) gives every share, so its commas say nothing.
    text = re.sub(r"\((?:[A-Z][a-z]?\d*\.\d+,? ?)+\)", lambda m: m[0].replace(",", ""), text)
    if not re.search(rf"{ADDUCT_DOT}\s*{_WATERS}$", text):
        text = _HYDRATE_PERIOD.sub(ADDUCT_DOT, text, count=1)
    text = _HYDRATE_SPACE.sub(ADDUCT_DOT, text)
    text = re.sub(r"\.\s*(?=[A-Z(\[])|\s\.\s", ADDUCT_DOT, text)
    if re.search(r"\d\s+\d", text):
        raise FormulaError(f"two numbers stand side by side. Join compounds with {ADDUCT_DOT} or *")
    if split := re.search(r"[A-Z]\s+[a-z]", text):
        raise FormulaError(f"a space splits {split[0]!r}")
    text = text.replace(" ", "")
    if _AMBIGUOUS_DOT.search(text):
        raise FormulaError(
            "a dot could be a decimal point or could join two compounds. "
            "Write decimals as in Li0.5CoO2, and join compounds with *, as in Al2O3*2SiO2"
        )
    return text
