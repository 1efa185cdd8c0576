"""The only featurizers, shared by the service and training."""
