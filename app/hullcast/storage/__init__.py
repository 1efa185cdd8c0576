"""The cache, the reference phases and the jobs."""
