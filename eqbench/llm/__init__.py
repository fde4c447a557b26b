"""Calls to OpenAI-compatible endpoints: a model's settings, the client, and each endpoint's limit."""
