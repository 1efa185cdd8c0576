"""Searches a chemical system for compounds that may be stable."""
