"""The two papers' experiments, on their own splits. Nothing here reaches a shipped model."""
