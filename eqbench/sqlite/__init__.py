"""The database backend for SQLite: Django's own, with a quicker wait for the write lock."""
