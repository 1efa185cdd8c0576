"""What several of the examples in Swagger UI share."""

ROCK_SALT_CIF = """data_rock_salt
_symmetry_space_group_name_H-M 'F m -3 m'
_cell_length_a 5.59
_cell_length_b 5.59
_cell_length_c 5.59
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
loop_
_atom_site_label
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
Na1 0 0 0
Cl1 0.5 0.5 0.5
"""
STRETCHED_CIF = ROCK_SALT_CIF.replace("5.59", "6.1")
_BROMIDE_CIF = STRETCHED_CIF.replace("Na1", "K1").replace("Cl1", "Br1")
TWO_SALTS = {
    "Two salts in one cell": {"materials": [{"cif": STRETCHED_CIF}, {"cif": _BROMIDE_CIF}]}
}
# Made up, in the form that /relax answers.
RELAXED_SALT = {
    "formula": "NaCl",
    "composition": {"Na": 0.5, "Cl": 0.5},
    "space_group": 225,
    "basis": "structure",
    "formation_energy_per_atom": -2.11,
    "formation_energy_interval": [-2.13, -2.09],
    "model": {"name": "potential", "version": "0"},
    "warnings": [],
    "verdict": "likely_stable",
    "energy_source": "predicted",
    "energy_above_hull": 0,
    "hull_distance": 0,
    "hull_distance_interval": [-0.02, 0.02],
    "hull_method": "learned",
    "hull_model": {"name": "composition", "version": "0"},
    "probability_stable": 0.95,
    "decomposition": [],  # FastAPI would drop a null from the example
    "reference_sets": [],
    "relaxation": {
        "converged": True,
        "steps": 0,
        "energy_change": 0,
        "volume_change": 0,
        "space_group": 225,
        "space_group_symbol": "Fm-3m",
    },
    "cif": ROCK_SALT_CIF,
    "poscar": "NaCl\n2.795\n0 1 1\n1 0 1\n1 1 0\nNa Cl\n1 1\nDirect\n0 0 0\n0.5 0.5 0.5\n",
}
