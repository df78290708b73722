"""Looking after labelled data."""
