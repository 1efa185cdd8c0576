"""The precursors that a laboratory buys."""

from collections.abc import Iterable
from functools import cache

from hullcast.core.charge import can_be_neutral
from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.io.formulas.grammar import count_atoms
from hullcast.reactions.windows import OXYGEN
from hullcast.thermo.anchors import NON_METALS
from hullcast.thermo.references import References
from hullcast.thermo.vibrations import gases

# For oxides. Each element's most usual source comes first.
_SHELF = """
Li2CO3 LiOH LiNO3 Li2O Na2CO3 NaOH NaNO3 K2CO3 KOH KNO3 Rb2CO3 RbNO3 Cs2CO3 CsNO3
BeO MgO MgCO3 Mg(OH)2 CaCO3 CaO Ca(OH)2 SrCO3 Sr(NO3)2 SrO BaCO3 Ba(NO3)2 BaO BaO2
Sc2O3 Y2O3 La2O3 La(OH)3 CeO2 Pr6O11 Pr2O3 Nd2O3 Sm2O3 Eu2O3 Gd2O3 Tb4O7 Tb2O3 Dy2O3 Ho2O3 Er2O3
Tm2O3 Yb2O3 Lu2O3 ThO2 UO2 U3O8 NpO2 PuO2
TiO2 Ti2O3 ZrO2 HfO2 V2O5 V2O3 VO2 Nb2O5 NbO2 Ta2O5 Cr2O3 MoO3 MoO2 WO3 WO2
MnO2 Mn2O3 MnCO3 MnO TcO2 ReO3 ReO2 Fe2O3 Fe3O4 FeC2O4 FeO RuO2 OsO2 Co3O4 CoO CoCO3 Rh2O3 IrO2
NiO Ni(OH)2 PdO PtO2 CuO Cu2O Ag2O AgNO3 Au2O3 ZnO CdO CdCO3 HgO
H3BO3 B2O3 Al2O3 Al(OH)3 Ga2O3 In2O3 Tl2O3 Tl2CO3 SiO2 GeO2 SnO2 SnO PbO PbO2 Pb(NO3)2
As2O3 As2O5 Sb2O3 Sb2O5 Bi2O3 SeO2 TeO2
NH4H2PO4 (NH4)2HPO4 P2O5 LiH2PO4 Li3PO4 NaH2PO4 Na3PO4 KH2PO4 CaHPO4 AlPO4 FePO4
"""

# These may come and go as gases, so a precursor may hold them though the target does not.
_VOLATILE = frozenset(ATOMIC_NUMBERS[symbol] for symbol in ("H", "C", "N", "O"))
_OTHER_ANIONS = {ATOMIC_NUMBERS[symbol] for symbol in ("N", "S", "F", "Cl", "Br", "I")}


def simple_solids(references: References, target: Composition) -> list[Composition]:
    """The measured ones, and then the stable salts of two elements in ordinary charges."""
    known = (phase.composition for phase in references.hull.phases_in(target.numbers))
    salts = [c for c in known if len(c.numbers) == 2 and len(NON_METALS & {*c.numbers}) == 1]
    measured = [solid.phase.composition for solid in references.gibbs.anchors.solids]
    return [*measured, *filter(can_be_neutral, salts)]


def usual_precursors(target: Composition, solids: Iterable[Composition]) -> list[str]:
    """Formulas, the most usual first. The simple `solids` are taken to be for sale too.

    >>> usual_precursors(Composition.of({12: 1, 14: 1, 8: 3}), [])
    ['MgO', 'MgCO3', 'Mg(OH)2', 'SiO2']
    """
    elements = set(target.numbers)
    within = [c for c in solids if elements.issuperset(c.numbers)]
    if OXYGEN in elements:
        found = [c for c in _shelf() if (elements | _VOLATILE).issuperset(c.numbers)]
        found += [c for c in within if _OTHER_ANIONS & {*c.numbers} and 1 not in c.numbers]
    else:
        found = [c for c in within if len(c.numbers) == 2]
        found += [Composition.of({z: 1}, SYMBOLS[z]) for z in target.numbers]
    return [c.as_written for c in dict.fromkeys(found) if c != target and c not in gases()]


@cache
def _shelf() -> list[Composition]:
    return [Composition.of(count_atoms(formula), formula) for formula in _SHELF.split()]
