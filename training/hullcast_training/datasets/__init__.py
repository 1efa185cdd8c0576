"""Builds folders of training tables, from the Materials Project or from a user's files."""
