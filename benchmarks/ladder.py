"""Every preset, and every part that can be switched on, on the same three corpora."""

from collections.abc import Iterator
from functools import partial

from benchmarks import resources
from benchmarks.accuracy import crfsuite, ours
from benchmarks.runs import Folders, Row, System, table

CORPORA = ("cluener", "resume", "weibo")

# With nothing held out these give the model that they otherwise end with, in half the time.
_ALL = {"dev_share": 0}
EXACT: dict[str, System] = {  # the same for every seed
    "CRFsuite": crfsuite,
    "rules": partial(ours, preset="rules", settings=_ALL),
    "hmm": partial(ours, preset="hmm", settings=_ALL),
    "crf": partial(ours, preset="crf", settings=_ALL),
    "crf with the features of CRFsuite": partial(ours, preset="crf", settings=_ALL | {"shapes": False}),
}
NETWORKS: dict[str, System] = {
    **{
        preset: partial(ours, preset=preset)
        for preset in (
            "bilstm",
            "bilstm-crf",
            "bilstm-attention-crf",
            "bilstm-cnn-crf",
            "bilstm-boundary-type",
        )
    },
    "BIO": partial(ours, settings={"scheme": "bio"}),
    "vectors": partial(ours, vectors=resources.vectors),
    "dictionary": partial(ours, dictionary=resources.lexicon),
    "vectors and dictionary": partial(ours, vectors=resources.vectors, dictionary=resources.lexicon),
}


def ladder(folders: Folders) -> Iterator[str]:
    resources.vectors(folders)
    rungs = [(*rung, 1) for rung in EXACT.items()] + [(*rung, 3) for rung in NETWORKS.items()]
    return table(folders, [Row(corpus, *rung) for corpus in CORPORA for rung in rungs])
