"""The console's API. Each operation that changes something calls an action."""
