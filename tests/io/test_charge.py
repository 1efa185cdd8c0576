import pytest

from hullcast.core.charge import can_be_neutral
from hullcast.io.formulas.reader import read_formula

NEUTRAL = (
    "NaCl Fe3O4 Mn17Ni3O25 LiMn2O4 Pb3O4 Tl2S3 LiFePO4 Na3V2(PO4)3 Li6PS5Cl Li7La3Zr2O12 KMnO4 "
    "KClO4 Li2SO4 LiH LiAlH4 KOH Li3N NaNO3 CaCO3 GaAs Mg2Si BN Ni3Al Fe"
)
# These need O⁻, S⁻, Cl⁺ or the like.
CHARGED = "Na5ScPO7 Li7ZnO5 Na6Ti2S7O LiPSCl9 LiPS8Cl NaCl2 Li2O2 MgAl2O5 Li3PO5 Na2Cl"


@pytest.mark.parametrize("formula", NEUTRAL.split())
def test_ordinary_states_mixed_valence_and_alloys_balance(formula):
    assert can_be_neutral(read_formula(formula)[0])


@pytest.mark.parametrize("formula", CHARGED.split())
def test_odd_states_do_not(formula):
    assert not can_be_neutral(read_formula(formula)[0])
