"""The peers, built as people usually build them. Each trains on `Doc`s and tags to `Doc`s."""

import copy
import random
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pycrfsuite
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from spanloom import Doc, Span, evaluate

Offsets = list[tuple[int, int]]


def tokenize(text: str, spaced: bool) -> Offsets:
    return [match.span() for match in re.finditer(r"\S+" if spaced else r"(?s).", text)]


def bioes(doc: Doc, offsets: Offsets) -> list[str]:
    tags = ["O"] * len(offsets)
    for span in sorted(doc.spans, key=lambda span: span.start - span.end):
        inside = [i for i, (start, end) in enumerate(offsets) if span.start <= start and end <= span.end]
        if inside and all(tags[i] == "O" for i in inside):
            prefixes = "S" if len(inside) == 1 else "B" + "I" * (len(inside) - 2) + "E"
            for i, prefix in zip(inside, prefixes, strict=True):
                tags[i] = f"{prefix}-{span.label}"
    return tags


def to_doc(text: str, offsets: Offsets, tags: Sequence[str]) -> Doc:
    spans, start, label = [], 0, None
    for (begin, end), tag in zip(offsets, tags, strict=True):
        if tag[0] in "BS":
            start, label = begin, tag[2:]
        elif tag[2:] != label:
            label = None
        if tag[0] in "ES" and label:
            spans.append(Span(start, end, label))
            label = None
    return Doc(text, spans)


class CRFsuite:
    """1- to 3-token features in a window of 5; words add affixes and shape flags."""

    def __init__(self, docs: Sequence[Doc], spaced: bool, path: Path | None = None) -> None:
        """With `path` the model is kept there, and is not trained again."""
        self.spaced, self.tagger = spaced, pycrfsuite.Tagger()
        with tempfile.TemporaryDirectory() as folder:
            path = path or Path(folder, "model")
            if not path.exists():
                self.fit(docs, path)
            self.tagger.open(str(path))

    def fit(self, docs: Sequence[Doc], path: Path) -> None:
        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.05, "max_iterations": 100}, verbose=False)
        for doc in docs:
            offsets = self.offsets(doc)
            trainer.append(self.features(doc.text, offsets), bioes(doc, offsets))
        trainer.train(str(path))

    def offsets(self, doc: Doc) -> Offsets:
        return tokenize(doc.text, self.spaced)

    def features(self, text: str, offsets: Offsets) -> list[list[str]]:
        tokens = [text[start:end] for start, end in offsets]
        lower = ["<s>", "<s>", *(token.lower() for token in tokens), "</s>", "</s>"]
        grams = [(first, size) for size in (1, 2, 3) for first in range(6 - size)]
        rows = []
        for i, token in enumerate(tokens):
            row = ["bias", *(f"{a}:{n}={'|'.join(lower[i + a : i + a + n])}" for a, n in grams)]
            if self.spaced:
                word = lower[i + 2]
                row += [f"prefix={word[:3]}", f"suffix2={word[-2:]}", f"suffix3={word[-3:]}"]
                row += [flag for flag in ("istitle", "isupper", "isdigit") if getattr(token, flag)()]
            rows.append(row)
        return rows

    def tag_many(self, texts: Sequence[str | Doc]) -> list[Doc]:
        docs = (Doc(text) if isinstance(text, str) else text for text in texts)
        tokenized = ((doc.text, self.offsets(doc)) for doc in docs)
        return [to_doc(text, at, self.tagger.tag(self.features(text, at))) for text, at in tokenized]


class WordCRFsuite(CRFsuite):
    """Parts of speech for given words. Chinese words are short, so their end characters are features too."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        super().__init__(docs, spaced=True)

    def offsets(self, doc: Doc) -> Offsets:
        return [(word.start, word.end) for word in doc.words]

    def features(self, text: str, offsets: Offsets) -> list[list[str]]:
        return [
            [*row, f"first={text[start]}", f"last={text[end - 1]}", f"length={end - start}"]
            for row, (start, end) in zip(super().features(text, offsets), offsets, strict=True)
        ]


class Textbook(nn.Module):
    """128-wide character embeddings, `nn.LSTM` of 128 a direction, and pytorch-crf."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        super().__init__()
        self.characters = {c: i for i, c in enumerate(sorted({c for doc in docs for c in doc.text}), 2)}
        labels = sorted({span.label for doc in docs for span in doc.spans})
        self.tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BIES")]
        self.embed = nn.Sequential(
            nn.Embedding(len(self.characters) + 2, 128, padding_idx=0), nn.Dropout(0.5)
        )
        self.lstm = nn.LSTM(128, 128, batch_first=True, bidirectional=True)
        self.output = nn.Linear(256, len(self.tags))
        self.crf = CRF(len(self.tags), batch_first=True)

    def ids(self, text: str) -> torch.Tensor:
        return torch.tensor([self.characters.get(character, 1) for character in text])

    def forward(self, rows: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        ids = pad_sequence(list(rows), batch_first=True)
        return self.output(self.lstm(self.embed(ids))[0]), ids != 0

    def fit(self, docs: Sequence[Doc], dev: Sequence[Doc], epochs: int = 30) -> "Textbook":
        """Adam at 1e-3 on batches of 32, clipped at 5, keeping the best epoch on `dev`."""
        tags = ([self.tags.index(tag) for tag in bioes(doc, tokenize(doc.text, False))] for doc in docs)
        examples = [(self.ids(doc.text), torch.tensor(row)) for doc, row in zip(docs, tags, strict=True)]
        optimizer = torch.optim.Adam(self.parameters(), 1e-3)
        best = -1.0, self.state_dict()
        for epoch in range(epochs):
            self.train()
            random.Random(epoch).shuffle(examples)
            for first in range(0, len(examples), 32):
                rows, gold = zip(*examples[first : first + 32], strict=True)
                scores, mask = self(rows)
                optimizer.zero_grad()
                (-self.crf(scores, pad_sequence(gold, batch_first=True), mask, reduction="mean")).backward()
                nn.utils.clip_grad_norm_(self.parameters(), 5)
                optimizer.step()
            if (f1 := evaluate(dev, self.tag_many([doc.text for doc in dev])).f1) > best[0]:
                best = f1, copy.deepcopy(self.state_dict())
        self.load_state_dict(best[1])
        return self

    @torch.inference_mode()
    def tag_many(self, texts: Sequence[str]) -> list[Doc]:
        self.eval()
        docs = []
        for first in range(0, len(texts), 64):
            batch = texts[first : first + 64]
            for text, path in zip(batch, self.crf.decode(*self(map(self.ids, batch))), strict=True):
                offsets = [(i, i + 1) for i in range(len(text))]
                docs.append(to_doc(text, offsets, [self.tags[tag] for tag in path]))
        return docs


class Spacy:
    """spaCy's `ner` in its efficiency config, over characters, trained by its own command for 4,000 steps."""

    def __init__(self, docs: Sequence[Doc], folder: Path) -> None:
        import spacy
        from spacy.cli.init_config import init_config
        from spacy.cli.train import train
        from spacy.tokens import DocBin

        if not (folder / "done").exists():
            folder.mkdir(exist_ok=True)
            blank, tenth = spacy.blank("zh"), len(docs) // 10
            for name, part in ("train", docs[tenth:]), ("dev", docs[:tenth]):
                made = [blank(doc.text) for doc in part]
                for theirs, ours in zip(made, part, strict=True):
                    theirs.ents = spacy.util.filter_spans(theirs.char_span(*span.key) for span in ours.spans)
                DocBin(docs=made).to_disk(folder / f"{name}.spacy")
            init_config(lang="zh", pipeline=["ner"], optimize="efficiency").to_disk(folder / "config.cfg")
            paths = {f"paths.{name}": str(folder / f"{name}.spacy") for name in ("train", "dev")}
            train(
                folder / "config.cfg",
                folder,
                overrides=paths | {"training.max_steps": 4000, "training.eval_frequency": 1000},
            )
            (folder / "done").touch()
        self.nlp = spacy.load(folder / "model-best")

    def tag_many(self, texts: Sequence[str]) -> list[Doc]:
        found = self.nlp.pipe(texts)
        return [Doc(doc.text, [Span(e.start_char, e.end_char, e.label_) for e in doc.ents]) for doc in found]
