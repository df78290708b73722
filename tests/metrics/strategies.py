from hypothesis import strategies as st

from spanloom import Doc, Span


def overlapping(text="甲乙丙丁戊己庚辛壬癸"):
    """Docs whose scored spans may nest, cross and repeat."""
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    scores = st.integers(0, 1000).map(lambda n: n / 1000)
    span = st.builds(
        lambda ends, label, p: Span(*ends, label, score=p), offsets, st.sampled_from("AB"), scores
    )
    return st.lists(span, max_size=8).map(lambda spans: Doc(text, spans))
