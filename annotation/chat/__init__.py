"""Runs a participant's live conversation with a model, in a first-person study."""
