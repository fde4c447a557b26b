"""Rubrics: their dimensions, the check on every score, and their TOML files."""
