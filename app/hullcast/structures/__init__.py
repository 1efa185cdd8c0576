"""Makes, compares and names crystal structures."""
