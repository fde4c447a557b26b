"""Handing items to raters, and taking their answers."""
