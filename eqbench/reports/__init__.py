"""Ratings turned into reports, gold labels and exports."""
