"""Thin routers over the services."""
