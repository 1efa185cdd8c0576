"""The `hullcast-train` command. Each command imports what it needs, since TensorFlow is slow to."""
