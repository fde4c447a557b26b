"""The rater's API."""
