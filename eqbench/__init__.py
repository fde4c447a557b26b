"""Check LLM judges of emotional intelligence against human raters."""
