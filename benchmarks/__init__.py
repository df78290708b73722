"""Measurements of spanloom beside its peers. Run them with `python -m benchmarks CORPORA`."""
