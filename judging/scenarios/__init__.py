"""The situations that tested models are put in."""
