import csv
from contextlib import suppress
from fractions import Fraction

import pandas as pd
import pymatgen.core
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import hullcast
from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError
from hullcast.io.formulas.reader import read_formula
from hullcast.io.typography import SUBSCRIPTS
from support.environment import ROOT

with (ROOT / "tests/data/formulas.tsv").open(encoding="utf-8") as table:
    TYPED = list(csv.DictReader(table, delimiter="\t"))

# How a refusal words each cause that the table describes.
WORDING = {
    "the shares of Mg and Fe are not given": "shares are not given",
    "names what is not an element": "MA is not an element",
    "names Xx": "Xx is not an element",
    "the bracket is not closed": "bracket is not closed",
}


def fractions(formula):
    return pytest.approx(pymatgen.core.Composition(formula).fractional_composition.as_dict())


@pytest.mark.parametrize("row", TYPED, ids=lambda row: row["typed"])
def test_table_of_typed_formulas(row):
    typed, expected = row["typed"], row["expected"]
    if row["outcome"] == "refuse":
        with pytest.raises(InputError) as refusal:
            hullcast.predict_formation_energy(typed)
        assert WORDING.get(expected, expected.replace("suggests", "Did you mean")) in str(
            refusal.value
        )
        return
    result = hullcast.predict_formation_energy(typed)
    typos = [notice.message for notice in result.warnings if notice.code == "possible_typo"]
    read_as, _, suggestion = expected.removeprefix("read as ").partition(
        ", with a warning that suggests "
    )
    assert result.composition == fractions(read_as)
    assert [typo.split("Did you mean ")[1] for typo in typos] == [f"{suggestion}?"] * bool(
        suggestion
    )


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("CaSO4.0.5H2O", "Ca S O4.5 H"),
        ("CaSO4·½H2O", "Ca S O4.5 H"),
        ("CuSO₄.5H₂O", "Cu S O9 H10"),
        ("CuSO₄5H₂O", "Cu S O9 H10"),
        ("CuSO4 5H2O", "Cu S O9 H10"),
        ("CuSO4,5H2O", "Cu S O9 H10"),
        (r"CuSO$_4\cdot$5H$_2$O", "Cu S O9 H10"),
        ("CuSO_4.5H_2O", "Cu S O9 H10"),
        ("NaCl.2H2O", "Na Cl H4 O2"),
        ("Na2CO3.H2O", "Na2 C O4 H2"),
        ("Na0.3CoO2.1.3H2O", "Na0.3 Co O3.3 H2.6"),
        ("3CaO.Al2O3", "Ca3 Al2 O6"),
        ("K2SO4•Al2(SO4)3•24H2O", "K2 Al2 S4 O40 H48"),
        ("Li₀.₅CoO₂", "Li0.5 Co O2"),
        ("Li_{0.5}CoO_2", "Li0.5 Co O2"),
        (r"\ce{Fe2O3}", "Fe2 O3"),
        ("Ｆｅ２Ｏ３", "Fe2 O3"),
        ("Fe\u200b2O3\u00a0", "Fe2 O3"),
        ("Fe 2 O 3", "Fe2 O3"),
        ("Cu(I)2O", "Cu2 O"),
        ("Fe(II)Fe(III)2O4", "Fe3 O4"),
        ("V(V)2O5", "V2 O5"),
        ("2H-MoS2", "Mo S2"),
        ("TiO2 (rutile)", "Ti O2"),
        ("(Mg0.9,Fe0.1)2SiO4", "Mg1.8 Fe0.2 Si O4"),
        ("Ti0.02Zr0.98O2", "Ti0.02 Zr0.98 O2"),
        ("Sr2FeO3.5F", "Sr2 Fe O3.5 F"),
    ],
)
def test_other_spellings(typed, meant):
    assert read_formula(typed)[0].fractions_by_symbol == fractions(meant)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("Fe" * 101, "200 characters"),
        ("((((((Fe))))))", "5 deep"),
        ("Al2O3.2SiO2", "decimal point"),
        ("CaCl2.8NH3", "decimal point"),
        ("LiO.5CoO2", "decimal point"),
        ("Fe1·5Ni1·5O4", "decimal point"),
        ("CuSO4.5H20", "CuSO4·5H2O"),
        ("Y3Al5012", "Y3Al5O12"),
        ("Mg(0H)2", "Mg(OH)2"),
        ("AI2O3", "Al2O3"),
        ("Pbl2", "PbI2"),
        ("caco3", "CaCO3"),
        ("Pb(I)2", "oxidation state or elements"),
        ("Fe(III)", "an ion"),
        ("OH-", "an ion"),
        ("Fe^{3+}", "an ion"),
        ("H2¹⁸O", "superscript"),
        ("Fe1-xO", "amount of Fe is not a number"),
        ("VxO2", "amount of V is not a number"),
        ("CuSO4·xH2O", "amount of H2O is not a number"),
        ("Li-Fe-O", "system"),
        ("NaCl(aq)", "not a crystal"),
        ("Fе2O3", "cyrillic"),
        ("Fe1/0", "not a usable amount"),
        ("Fe2O3)", "closes nothing"),
    ],
)
def test_refusals_name_the_cause(typed, cause):
    with pytest.raises(InputError) as refusal:
        read_formula(typed)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("CO3O4", "Co3O4"),
        ("NIO", "NiO"),
        ("DY2O3", "Dy2O3"),
        ("LiCOO2", "LiCoO2"),
        ("Cu20", "Cu2O"),
    ],
)
def test_likely_slips_are_read_as_typed_with_a_warning(typed, meant):
    composition, (notice,) = read_formula(typed)
    assert composition != read_formula(meant)[0]
    assert f"Did you mean {meant}?" in notice.message


@pytest.mark.parametrize("typed", ["CO2", "KOH", "K2CO3", "HCOOH", "HF", "YBO3", "H3PO4", "KSCN"])
def test_familiar_capitals_get_no_warning(typed):
    assert read_formula(typed)[1] == []


def test_a_polymorph_label_is_not_dropped_silently():
    assert [notice.code for notice in read_formula("γ-Fe2O3")[1]] == ["label_ignored"]


AMOUNTS = st.dictionaries(
    st.sampled_from([SYMBOLS[z] for z in range(1, 95)]), st.integers(1, 99), min_size=1, max_size=6
)
STYLES = st.sampled_from(["{}{}", "{}{} ", "{}_{{{}}}", "{}$_{{{}}}$", "{}<sub>{}</sub>"])


def composition_of(amounts):
    return Composition.of({ATOMIC_NUMBERS[symbol]: amount for symbol, amount in amounts.items()})


@given(AMOUNTS, STYLES, st.integers(1, 9))
def test_markup_and_scale_do_not_change_a_formula(amounts, style, multiple):
    typed = "".join(style.format(symbol, amount) for symbol, amount in amounts.items())
    for spelling in (typed, typed.translate(SUBSCRIPTS), f"({typed}){multiple}"):
        assert read_formula(spelling)[0] == composition_of(amounts)


@given(AMOUNTS, st.integers(2, 24), st.sampled_from("·*•."))
def test_water_of_crystallisation_adds_up(amounts, waters, dot):
    typed = "".join(f"{symbol}{amount + 1}" for symbol, amount in amounts.items())
    total = {symbol: amount + 1 for symbol, amount in amounts.items()}
    total |= {"H": total.get("H", 0) + 2 * waters, "O": total.get("O", 0) + waters}
    assert read_formula(f"{typed}{dot}{waters}H2O")[0] == composition_of(total)


@given(AMOUNTS, st.sampled_from([1, 4, 10, 100]))
def test_written_formulas_read_back(amounts, divisor):
    composition = composition_of({s: Fraction(n, divisor) for s, n in amounts.items()})
    assume(not composition.formula.endswith("H2O"))
    assert read_formula(composition.formula)[0] == composition


@settings(max_examples=1000)
@given(st.text("FeOHCIVlx0123456789.,/()[]{}·*-+_$^<>e ₂½δ\\", max_size=14) | st.text(max_size=20))
def test_any_text_is_read_or_refused(text):
    with suppress(InputError):
        assert sum(read_formula(text)[0].fractions) == pytest.approx(1)


def test_every_formula_of_the_data_reads_as_in_pymatgen(phases, public_file):
    formulas = {*phases.formula, *pd.read_csv(public_file, keep_default_na=False).formula_pretty}
    for formula in formulas:
        amounts = pymatgen.core.Composition(formula)
        expected = Composition.of({element.Z: round(n) for element, n in amounts.items()})
        assert read_formula(formula)[0] == expected, formula
