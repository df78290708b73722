"""The teacher of `zh`: a small network over what BERT and LAC said of each character for the encoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor, nn

from recipes.encoder.read import quantized
from recipes.encoder.shards import in_batches, passages_of, shard_file
from recipes.encoder.tag import TAGS, Lac
from recipes.encoder.teacher import Teacher as Bert
from recipes.zh.labelled import LABELS
from spanloom import Doc, Span
from spanloom.networks.backbones.small.module import GatedConvolution
from spanloom.networks.encoders import BiLSTM, dropout_at
from spanloom.tagging.features.featurizer import batches_by_length, padded_index
from spanloom.tagging.heads import Head, legal_chain
from spanloom.text.overlaps import Scope
from spanloom.text.tagset import OUTSIDE
from spanloom.training.neural.hardware import Hardware

SCOPE = Scope(tuple(LABELS.values()), "bioes")
WIDTH, DROPOUT, EPOCHS = 256, 0.2, 5
PADDING = -100


class Reading(NamedTuple):
    """A text, and what was said of each of its characters."""

    doc: Doc
    states: NDArray[np.int8]  # (characters, components)
    lac_tags: NDArray[np.int8]
    other_rules: bool = False  # labelled by Universal NER's rules, which the teacher keeps apart from ours


def shard_readings(work: Path, number: int) -> Iterator[Reading]:
    shard = load_file(shard_file(work, "states", number)) | load_file(shard_file(work, "tags", number))
    return _readings(list(map(Doc, passages_of(shard))), shard["states"], shard["tags"])


def new_readings(docs: Sequence[Doc], work: Path) -> Iterator[Reading]:
    docs = sorted(docs, key=lambda doc: len(doc.text))
    texts = [doc.text for doc in docs]
    states = quantized(in_batches(Bert("cpu"), texts, 512), load_file(work / "basis.safetensors"))
    return _readings(docs, states, in_batches(Lac(), texts, 2048))


def _readings(docs: Sequence[Doc], *arrays: NDArray[np.int8]) -> Iterator[Reading]:
    ends = np.cumsum([len(doc.text) for doc in docs])[:-1]
    return map(Reading, docs, *(np.split(array, ends) for array in arrays))


class Teacher(nn.Module):
    def __init__(self, components: int) -> None:
        super().__init__()
        self.read_states = nn.Linear(components, WIDTH)
        self.lac_tags, self.rules = nn.Embedding(TAGS, WIDTH), nn.Embedding(2, WIDTH)
        for table in self.lac_tags, self.rules:
            nn.init.normal_(table.weight, std=0.2)
        self.blocks = nn.ModuleList([GatedConvolution(WIDTH), BiLSTM(WIDTH, WIDTH // 2)])
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(3))
        self.scores = nn.Linear(WIDTH, len(SCOPE.tagset))
        self.precision = Hardware.of("cpu", 1).precision("auto")

    def forward(self, batch: Sequence[Reading]) -> Tensor:
        """(rows, units, tags)."""
        lengths = np.array([len(each.states) for each in batch])
        index, rate = padded_index(lengths.cumsum() - lengths, lengths).T, DROPOUT * self.training
        states = torch.from_numpy(np.concatenate([each.states for each in batch])[index]) / 25
        lac_tags = torch.from_numpy(np.concatenate([each.lac_tags for each in batch])[index]).long()
        rules = torch.tensor([each.other_rules for each in batch]).long()
        with torch.autocast("cpu", self.precision, enabled=self.precision != torch.float32):
            states = self.read_states(dropout_at(states, rate)) + self.lac_tags(lac_tags) + self.rules(rules)
            for block, norm in zip(self.blocks, self.norms, strict=False):
                states = states + dropout_at(block(norm(states), torch.from_numpy(lengths)), rate)
        return self.scores(self.norms[-1](states)).transpose(0, 1)

    def learn(self, readings: Sequence[Reading]) -> None:
        batches = list(_batches(readings, 2048))
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.1, fused=True)
        rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, EPOCHS * len(batches), pct_start=0.1)
        self.train()
        for number in torch.cat([torch.randperm(len(batches)) for _ in range(EPOCHS)]):
            batch = batches[number]
            nn.functional.cross_entropy(self(batch).flatten(0, 1), _tags(batch).flatten()).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            rates.step()

    @torch.inference_mode()
    def label(self, readings: Sequence[Reading]) -> Iterator[Doc]:
        """The texts with its spans, longest first."""
        self.eval()
        zeros = np.zeros(len(SCOPE.tagset))
        head = Head(SCOPE, legal_chain(SCOPE.tagset, np.diag(zeros), zeros, zeros))
        for batch in _batches(readings, 4096):
            lengths = np.array([len(each.states) for each in batch])
            spans, _ = head(self(batch).contiguous().numpy(), lengths)
            found: list[list[Span]] = [[] for _ in batch]
            for row, start, end, label in spans.tolist():
                found[row].append(Span(start, end, SCOPE.labels[label]))
            yield from (Doc(each.doc.text, its) for each, its in zip(batch, found, strict=True))


def _batches(readings: Sequence[Reading], size: int) -> Iterator[list[Reading]]:
    lengths = np.array([len(each.states) for each in readings])
    return ([readings[row] for row in rows] for rows in batches_by_length(lengths, size))


def _tags(batch: Sequence[Reading]) -> Tensor:
    tags = np.full((len(batch), len(batch[0].states)), PADDING)
    for row, each in zip(tags, batch, strict=True):
        row[: len(each.states)] = OUTSIDE
        for span in each.doc.spans:
            row[span.start : span.end] = SCOPE.tagset.tags(SCOPE.numbers[span.label], span.end - span.start)
    return torch.from_numpy(tags)
