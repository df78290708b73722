"""`label`: a page for labelling texts, with a model that learns from the answers."""
