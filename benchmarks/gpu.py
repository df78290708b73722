"""Training and tagging on a GPU, beside the token classifier of the transformers library."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
import torch

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Folders
from spanloom import Doc
from spanloom.networks.backbones.transformer.backbone import CHINESE

TRAINING_BATCH, TAGGING_BATCHES, TAGS = 32, (64, 256), 41


def gpu(folders: Folders) -> Iterator[str]:
    if (device := folders.device) == "cpu":
        yield "this part needs --device cuda"
        return
    yield torch.cuda.get_device_name(device)
    train, _, test = load(folders.corpora, "cluener")
    texts, peer = [doc.text for doc in train], Classifier(device)
    for preset in "small-crf", "bert-crf":
        output, stamps, started = folders.work / f"cluener, {preset} on a GPU", [], time.perf_counter()
        trained = spanloom.train(train, preset=preset, device=device, progress=_stamping(stamps))
        seconds = time.perf_counter() - started
        trained.save(output)
        tagger = spanloom.load(output, device=device)
        on_gpu, on_cpu = (spanloom.evaluate(test, each.tag_many(test)).f1 for each in (tagger, trained))
        yield f"{preset}: trained in {seconds:.0f} s; a step takes {1000 * median(np.diff(stamps)):.1f} ms"
        yield f"{preset}: F1 {100 * on_gpu:.1f} on the GPU, and {100 * on_cpu:.1f} on the CPU"
        yield f"{preset}: {_speed(tagger.tag_many, texts):,.0f} characters a second"
    yield f"transformers: a step takes {1000 * peer.seconds_per_step(train):.1f} ms"
    for peer.batch_size in TAGGING_BATCHES:
        speed = _speed(peer.tags, texts)
        yield f"transformers in batches of {peer.batch_size}: {speed:,.0f} characters a second"


class Classifier:
    """It trains in bfloat16 and tags in float32, as spanloom does. Its tags are a bare argmax."""

    def __init__(self, device: str) -> None:
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        self.tokenizer, self.batch_size = AutoTokenizer.from_pretrained(CHINESE), TRAINING_BATCH
        self.model = AutoModelForTokenClassification.from_pretrained(CHINESE, num_labels=TAGS).to(device)

    def seconds_per_step(self, docs: Sequence[Doc]) -> float:
        """Batches are of like lengths and tokenised beforehand. The labels, being random, cost the same."""
        batches = list(self._batches(sorted((doc.text for doc in docs), key=len)))
        random.Random(0).shuffle(batches)
        optimizer, stamps = torch.optim.AdamW(self.model.train().parameters(), 5e-5, fused=True), []
        for batch in batches:
            inputs = batch.to(self.model.device)
            with torch.autocast(self.model.device.type, torch.bfloat16):
                loss = self.model(**inputs, labels=torch.randint_like(inputs["input_ids"], TAGS)).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            stamps.append(time.perf_counter())
        return median(np.diff(stamps))

    @torch.inference_mode()
    def tags(self, texts: Sequence[str]) -> Iterator[list[int]]:
        self.model.eval()
        for batch in self._batches(texts):
            yield from self.model(**batch.to(self.model.device)).logits.argmax(dim=2).tolist()

    def _batches(self, texts: Sequence[str]) -> Iterator[Any]:
        for first in range(0, len(texts), self.batch_size):
            yield self.tokenizer(texts[first : first + self.batch_size], padding=True, return_tensors="pt")


def _stamping(stamps: list[float]) -> Callable[[spanloom.Progress], None]:
    return lambda _: stamps.append(time.perf_counter())


def _speed(tag: Callable[[Sequence[str]], Iterator[Any]], texts: Sequence[str]) -> float:
    """The median of three passes."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        list(tag(texts))
        seconds.append(time.perf_counter() - started)
    return sum(map(len, texts)) / median(seconds)
