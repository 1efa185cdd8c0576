"""Elements, formulas, symmetry and structure files."""
