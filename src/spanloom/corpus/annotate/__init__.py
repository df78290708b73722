"""`annotate`: labelling raw text with word lists and rules, or with a language model."""
