"""How the time of each job grows with a study, beside the first release's."""
