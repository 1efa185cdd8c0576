"""Brings databases of earlier formats up to date, and reads them until then."""
