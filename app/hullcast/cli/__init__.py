"""The `hullcast` command."""
