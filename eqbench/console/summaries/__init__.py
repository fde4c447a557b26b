"""Sentences that say what a load or a run did, for the pages, the API and the terminal."""
