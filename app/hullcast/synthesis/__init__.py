"""Where a target is stable, and how it might be made."""
