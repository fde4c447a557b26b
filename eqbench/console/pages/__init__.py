"""The console, a module a page."""
