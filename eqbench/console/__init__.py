"""The researchers' and admins' pages and commands."""
