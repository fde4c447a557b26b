"""What the pages, the API and the commands look up or compute without changing a study."""
