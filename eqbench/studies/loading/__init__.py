"""Loading goes one way: `checks` turns records into facts, the `spool` holds them, and `storing` writes each batch."""
