"""People: the queue, the rater's page and its API."""
