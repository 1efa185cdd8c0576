"""Elements, compositions, symmetry, crystals and errors: what every other part builds on."""
