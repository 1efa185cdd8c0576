"""Calibrates and scores models, through the same code as the service."""
