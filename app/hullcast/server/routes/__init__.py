"""Thin routers over the predictions, the screens and the jobs."""
