"""Convex hulls and candidate enumeration."""
