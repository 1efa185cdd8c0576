"""Takes batches of crystals down to their energy minima."""
