"""Has models generate conversations and judge them."""
