"""Models ranked by a judge, by people, and by the judge as people correct it."""
