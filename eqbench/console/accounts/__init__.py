"""Accounts, their roles in studies and their API tokens."""
