"""Durable background work. A job is a row; Celery only says which row to look at."""
