"""The Keras networks, with the batches that each one learns from."""
