import random
import shutil
import sys

import numpy as np
import pytest
import torch

import spanloom
from spanloom import Doc, SpanloomError, Word
from spanloom.networks.backbones.small.backbone import SmallBackbone
from spanloom.networks.backbones.small.module import SmallEncoder
from spanloom.training.transfer import masked_characters
from tests.helpers import TEXT, THREE, WANT, contents, spans
from tests.small_encoder import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

_DICE = random.Random(0)
RAW = [
    Doc("".join(_DICE.choices(["岑望舒", "青崖镇", "澜序云图", "欢迎", "加入"], k=_DICE.randint(6, 16))))
    for _ in range(100)
]
SETTINGS = {"epochs": 2, "encoder_learning_rate": 0.01, "batch_size": 8}


@pytest.fixture
def hidden_in_batches(monkeypatch):
    """For each batch of a run, which characters were hidden."""
    seen, real = [], masked_characters.hide
    monkeypatch.setattr(masked_characters, "hide", lambda *a: seen.append(a[1]) or real(*a))
    return seen


def test_from_the_command_to_a_tagger_without_transformers(cli, small_encoder, file, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    raw, adapted = file("\n".join(each.text for each in RAW), "raw.txt"), tmp_path / "adapted"
    for _ in range(2):  # its own earlier result may be replaced
        run = cli("pretrain", raw, "--encoder", small_encoder, "-o", adapted, "--set", "epochs=1")
        assert "held-out text went from" in run.out
    assert sorted(contents(adapted)) == ["encoder.safetensors", "pretraining.json"]
    tagger = spanloom.train(THREE, settings=QUICK, encoder=adapted)
    assert (tagger.manifest["training"]["preset"], spans(tagger.tag(TEXT))) == ("small-crf", WANT)


def test_the_bundled_encoder_is_named_small(tmp_path):
    result = spanloom.pretrain(RAW[:40], tmp_path / "adapted", "small", settings={"epochs": 1})
    assert result.loss_after < result.loss_before


def test_the_loss_falls_and_characters_that_the_text_lacks_stay_as_they_were(small_encoder, tmp_path):
    result = spanloom.pretrain(RAW, tmp_path / "out", small_encoder, settings=SETTINGS | {"weight_decay": 0})
    assert result.loss_after < result.loss_before - 0.5
    before, after = map(SmallBackbone.load, (small_encoder, result.path))
    moved = (before.weights["characters.weight"] != after.weights["characters.weight"]).any(dim=1)
    assert {chr(key) for key in before.characters[moved[1:].numpy()]} == set("".join(d.text for d in RAW))


def test_the_new_head_learns_alone_at_first(small_encoder, tmp_path, monkeypatch):
    def stop(task, network, *_):
        original = SmallBackbone.load(small_encoder).module().state_dict()
        assert all(torch.equal(original[name], now) for name, now in network.encoder.state_dict().items())
        assert task.evaluate(network)["dev_loss"] < np.log(len(network.encoder.embedding_table)) - 0.5
        raise KeyboardInterrupt

    monkeypatch.setattr("spanloom.training.transfer.pretrain.fit", stop)
    with pytest.raises(KeyboardInterrupt):
        spanloom.pretrain(RAW, tmp_path / "out", small_encoder, settings=SETTINGS)


def test_a_hidden_character_is_in_nothing_that_the_encoder_reads(
    small_encoder, tmp_path, monkeypatch, hidden_in_batches
):
    read, real = [], SmallEncoder.forward
    monkeypatch.setattr(SmallEncoder, "forward", lambda *a: read.append(a[1:]) or real(*a))
    spanloom.pretrain(RAW, tmp_path / "out", small_encoder, settings={"epochs": 1})
    for (pieces, lengths), hidden in zip(read, hidden_in_batches, strict=True):
        assert not pieces[hidden].any()
        assert not pieces[:, 1:, 1][hidden[:, :-1]].any()  # the next character's bigram to the left
        assert not pieces[:, :-1, 2][hidden[:, 1:]].any()
        assert not hidden[torch.arange(hidden.shape[1]) >= lengths[:, None]].any()
    units = sum(lengths.sum() for _, lengths in read)
    assert sum(map(torch.sum, hidden_in_batches)) / units == pytest.approx(0.15, abs=0.02)


def test_whole_words_are_hidden_together(small_encoder, tmp_path, hidden_in_batches):
    texts = ("".join(_DICE.choices(["青崖", "欢迎", "加入"], k=20)) for _ in range(40))
    docs = [Doc(text, words=[Word(n, n + 2) for n in range(0, 40, 2)]) for text in texts]
    spanloom.pretrain(docs, tmp_path / "out", small_encoder, whole_words=True, settings={"epochs": 1})
    hidden = torch.cat(hidden_in_batches)
    assert torch.equal(hidden[:, ::2], hidden[:, 1::2])
    assert 0.1 < hidden.float().mean() < 0.2


def test_a_resumed_run_ends_as_an_unbroken_one_does(small_encoder, tmp_path):
    def stop(progress):
        if progress.finished:
            raise KeyboardInterrupt

    def run(name, **more):
        spanloom.pretrain(RAW, tmp_path / name, small_encoder, settings=SETTINGS, **more)
        return contents(tmp_path / name)

    with pytest.raises(KeyboardInterrupt):
        run("broken", progress=stop)
    steps = []
    assert run("broken", resume=True, progress=steps.append) == run("straight")
    assert steps[0].step == steps[0].steps / 2 + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [Doc(f"a flight to gate {n}") for n in range(100)]}, "knows Chinese"),
        ({"data": [Doc("あいうえお" * n) for n in range(1, 30)]}, "lacks 100% of the text's characters"),
        ({"output": "small"}, "would not take small for a folder"),
        ({"output": "own"}, "overwrite the encoder"),
        ({"settings": {"frozen_layers": 3}}, "cannot freeze 3 layers"),
    ],
)
def test_mistakes_are_named(small_encoder, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_encoder, "own")
    with pytest.raises(SpanloomError, match=message):
        spanloom.pretrain(**{"data": RAW, "output": "out", "encoder": "own"} | arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["own"]
