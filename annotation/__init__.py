"""Serves the people who rate: the queue, their pages and their API."""
