"""What a study rates: a transcript, a turn or a pair."""
