"""From labelled records to a model folder."""
