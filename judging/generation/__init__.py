"""Generates conversations between a tested model and a simulated person."""
