"""Conversations between a tested model and a simulated person."""
