"""Campaigns, which screen many systems in the background."""
