"""The cache and the reference phases."""
