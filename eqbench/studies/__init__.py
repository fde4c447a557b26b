"""The shared core: rubrics, transcripts, items, raters and ratings."""
