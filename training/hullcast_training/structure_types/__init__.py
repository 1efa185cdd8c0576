"""Fits the library of structure types, and the network that ranks them for a formula."""
