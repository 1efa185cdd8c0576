"""Reads a typed formula, or says why it can't."""

from contextlib import suppress

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, Notice, quote
from hullcast.core.limits import FORMULA_CHARACTERS
from hullcast.io.formulas.grammar import count_atoms
from hullcast.io.formulas.markup import FormulaError, plain_formula
from hullcast.io.formulas.slips import (
    are_several_compounds,
    likelier_meaning,
    mended_spellings,
    named_substance,
    zero_for_oxygen,
)


def read_formula(typed: str) -> tuple[Composition, list[Notice]]:
    """The composition, with warnings where the text may mean something else.

    >>> read_formula("CuSO4.5H2O")[0].as_written
    'CuSO4·5H2O'
    """
    formula = ""
    try:
        if len(typed) > FORMULA_CHARACTERS:
            raise FormulaError(f"it is longer than the limit of {FORMULA_CHARACTERS} characters")
        if not typed.strip():
            raise FormulaError("it is empty")
        if formula := named_substance(typed) or "":
            raise FormulaError("it is a name, and hullcast needs a formula")
        formula, label = plain_formula(typed)
        if zero_for_oxygen(formula):
            raise FormulaError("it seems to have a zero in place of the letter O")
        composition = Composition.of(count_atoms(formula), formula)
    except FormulaError as error:
        detail = f"The formula {quote(typed)} can't be read: {error}.{_suggestion(formula)}"
        raise InputError("invalid_formula", detail) from None

    notices = []
    if meant := likelier_meaning(formula):
        elements = ", ".join(composition.fractions_by_symbol)
        message = f"{formula} was read as it stands, with {elements}. Did you mean {meant}?"
        notices.append(Notice(code="possible_typo", message=message))
    if are_several_compounds(typed):
        message = (
            f"{quote(typed)} was read as one compound. Ask for several one by one, or in a list."
        )
        notices.append(Notice(code="possible_typo", message=message))
    if label:
        message = f"The label {quote(label)} selects no polymorph. A space group or a CIF does."
        notices.append(Notice(code="label_ignored", message=message))
    return composition, notices


def _suggestion(formula: str) -> str:
    for spelling in mended_spellings(formula):
        with suppress(FormulaError):
            count_atoms(spelling)
            return f" Did you mean {spelling}?"
    return ""
