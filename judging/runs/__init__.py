"""Many calls as one durable piece of work, whether they generate or judge."""
