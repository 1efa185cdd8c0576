"""What materials do together, at 0 K: reactions and stability windows, by pymatgen."""
