"""Who answers a study's questions, and what their answers are compared with."""
