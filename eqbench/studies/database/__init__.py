"""Plain SQL, locks and transactions that work on both SQLite and PostgreSQL."""
