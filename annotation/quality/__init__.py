"""Checks raters' work by known answers, attention checks and adjudication."""
