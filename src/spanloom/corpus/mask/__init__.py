"""Hiding names and numbers, so that text can be shared."""
