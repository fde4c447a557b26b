"""Ratings as arrays, which every report is computed from."""
