"""Turns a file's bytes into rows: text, JSON, tables, workbooks and packed files."""
