"""The console's pages. They call actions to change a study, and queries to show it."""
