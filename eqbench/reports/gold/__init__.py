"""Gold labels, and the items on which people disagree."""
