"""Calls OpenAI-compatible endpoints, within their limits and a budget."""
