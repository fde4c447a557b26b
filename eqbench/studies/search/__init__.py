"""Searching a study's items, and the index that makes it fast in a large one."""
