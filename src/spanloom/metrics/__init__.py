"""Scores and profiles, computed from lists of `Doc`s."""
