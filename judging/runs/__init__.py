"""Runs many calls as one durable job, whether they generate or judge."""
