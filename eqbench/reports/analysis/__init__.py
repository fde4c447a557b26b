"""Turns a dataset into a typed report, without Django."""
