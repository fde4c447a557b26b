"""Creating and opening a study, and the settings that are fixed in its plan."""
