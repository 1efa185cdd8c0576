"""Reads formulas, structures and tables, and writes structures and tables."""
