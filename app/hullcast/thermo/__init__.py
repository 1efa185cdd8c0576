"""Convex hulls, reference phases and stability."""
