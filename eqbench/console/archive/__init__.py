"""A whole study as one file. `docs/reference/archive.md` gives the format."""
