"""A conversation's text: its messages, blinding, Markdown and search."""
