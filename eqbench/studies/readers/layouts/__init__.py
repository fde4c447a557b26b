"""Turns a row into a record, with a module for each layout of its fields."""
