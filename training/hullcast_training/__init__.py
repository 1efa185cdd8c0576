"""Offline training, evaluation and export of hullcast's models."""
