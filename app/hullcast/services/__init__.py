"""Predictions, stability and screens as plain Python, behind the API, the CLI and the library."""
