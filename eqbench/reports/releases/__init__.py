"""Frozen, numbered snapshots of gold labels."""
