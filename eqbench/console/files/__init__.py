"""Files that users upload, and files that the console writes."""
