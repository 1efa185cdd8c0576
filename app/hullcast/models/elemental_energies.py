"""The DFT energy of each element in its ground state, from which formation energies count.

They are the Materials Project's (CC BY 4.0; Jain et al., APL Materials 1, 011002, 2013), as of
7 February 2023. MP2020 corrects none of them.
"""

import numpy as np

from hullcast.core.elements import MAX_ATOMIC_NUMBER, SYMBOLS

# fmt: off
_BY_SYMBOL = {
    "H": -3.392726, "He": -0.009060, "Li": -1.908923, "Be": -3.739413, "B": -6.679392,
    "C": -9.228665, "N": -8.336495, "O": -4.946689, "F": -1.911479, "Ne": -0.025937,
    "Na": -1.322525, "Mg": -1.600280, "Al": -3.745576, "Si": -5.425318, "P": -5.413303,
    "S": -4.136450, "Cl": -1.848537, "Ar": -0.068808, "K": -1.110399, "Ca": -2.005600,
    "Sc": -6.332469, "Ti": -7.895492, "V": -9.083906, "Cr": -9.653047, "Mn": -9.162015,
    "Fe": -8.470021, "Co": -7.108318, "Ni": -5.780137, "Cu": -4.099207, "Zn": -1.259744,
    "Ga": -3.028096, "Ge": -4.623028, "As": -4.659118, "Se": -3.495911, "Br": -1.553028,
    "Kr": -0.056715, "Rb": -0.980534, "Sr": -1.689493, "Y": -6.466471, "Zr": -8.547701,
    "Nb": -10.101305, "Mo": -10.845650, "Tc": -10.360639, "Ru": -9.274403, "Rh": -7.364308,
    "Pd": -5.179882, "Ag": -2.832556, "Cd": -0.922890, "In": -2.751684, "Sn": -4.009572,
    "Sb": -4.129001, "Te": -3.143306, "I": -1.473366, "Xe": -0.036174, "Cs": -0.895402,
    "Ba": -1.918975, "La": -4.936007, "Ce": -5.933089, "Pr": -4.780906, "Nd": -4.768147,
    "Pm": -4.750542, "Sm": -4.718586, "Eu": -10.257002, "Gd": -14.076122, "Tb": -4.634366,
    "Dy": -4.606787, "Ho": -4.582409, "Er": -4.567719, "Tm": -4.475835, "Yb": -1.539608,
    "Lu": -4.520951, "Hf": -9.957189, "Ta": -11.857778, "W": -12.958130, "Re": -12.444527,
    "Os": -11.227367, "Ir": -8.838434, "Pt": -6.071133, "Au": -3.273882, "Hg": -0.303680,
    "Tl": -2.362643, "Pb": -3.712647, "Bi": -3.840489, "Ac": -4.121175, "Th": -7.413858,
    "Pa": -9.514665, "U": -11.291410, "Np": -12.947780, "Pu": -14.267838,
}
# fmt: on

# In eV/atom, by atomic number.
ELEMENTAL_ENERGIES = np.array(
    [_BY_SYMBOL.get(SYMBOLS.get(z, ""), 0.0) for z in range(MAX_ATOMIC_NUMBER + 1)]
)

# The hull's own energies count from those of 19 September 2022, in which these few differ.
_OF_2022 = {"C": -9.2268, "O": -4.9480, "Br": -1.6369, "I": -1.5240, "Eu": -10.2920, "Bi": -3.8900}
HULL_ELEMENTAL_ENERGIES = np.array(
    [_OF_2022.get(SYMBOLS.get(z, ""), energy) for z, energy in enumerate(ELEMENTAL_ENERGIES)]
)
