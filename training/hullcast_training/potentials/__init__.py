"""The two potentials: their networks, their export, and the labels that ours learns from."""
