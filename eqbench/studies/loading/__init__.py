"""Checking records against a study, and storing them."""
