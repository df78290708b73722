"""Texts and spans, and the ways of cutting a text up for a model."""
