"""Which items people rate: the random sample, the tuning split, withdrawal and replacement."""
