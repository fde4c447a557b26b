"""Storing ratings, and excluding or erasing the people who gave them."""
