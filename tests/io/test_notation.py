import pytest

import hullcast
from hullcast.io.formulas.reader import read_formula


@pytest.mark.parametrize(
    "formula",
    [
        *("PbTe", "ZnAl2O4", "LiFePO4", "BaTiO3", "PbTiO3", "BiFeO3", "CsPbI3", "Li6PS5Cl", "SiC"),
        *("NiAl", "GaAs", "NH3", "H2O", "LiH", "NaOH", "Ca(OH)2", "KH2PO4", "HNO3", "Li2O2", "O2"),
    ],
)
def test_formulas_that_hullcast_makes_up_read_conventionally(formula):
    assert read_formula(f"({formula})3")[0].formula == formula


@pytest.mark.parametrize(
    ("typed", "answered"),
    [
        *(
            (formula, formula)
            for formula in ("La0.7Sr0.3MnO3", "Li2O2", "LiO", "O2", "O6Fe4", "Ca3(PO4)2")
        ),
        ("Fe₂O₃ ", "Fe2O3"),
        ("CuSO4.5H2O", "CuSO4·5H2O"),
    ],
)
def test_an_answer_keeps_the_callers_spelling_and_scale(typed, answered):
    assert hullcast.predict_ehull(typed).formula == answered
