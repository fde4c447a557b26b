"""Runs durable background work. A job is a row, and Celery only says which row to look at."""
