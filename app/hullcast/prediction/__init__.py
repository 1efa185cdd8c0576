"""From materials to results: which model answers, and what the answer holds."""
