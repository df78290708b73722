"""Hiding names and numbers, so that text can be shared."""

THRESHOLD = 0.05  # here, so that the command line can show it without importing the tagger
