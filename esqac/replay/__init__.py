"""Typing held-out searches again, key by key, against the suggestions of earlier data."""
