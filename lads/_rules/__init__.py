"""Turning evidence into findings."""
