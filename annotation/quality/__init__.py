"""Checks on raters' work: known answers, attention checks and adjudication."""
