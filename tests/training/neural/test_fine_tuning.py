import re
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch

import spanloom
from spanloom import SpanloomError
from spanloom.networks import losses
from spanloom.networks.building import load_network
from spanloom.networks.encoders import Encoder
from spanloom.tagging.passages import Passage
from spanloom.training.neural import loop
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.optimizer import make_optimizer, set_rates
from spanloom.training.settings import load_config, with_backbone_defaults, with_schedule
from tests.encoders import QUICK, backbone_in, make_encoder
from tests.helpers import AWKWARD, FIT, FORMAT_1, TEXT, THREE, WANT, doc, spans

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

BOOK = "岑望舒在青崖镇读雾书"


@pytest.fixture
def tune(encoder):
    def train(docs=THREE, preset="bert-crf", settings=None, **more):
        return spanloom.train(
            docs, None, preset, QUICK | (settings or {}), **{"encoder": encoder, "threads": 1} | more
        )

    return train


def weights(tagger):
    return tagger.model.weights()


def assert_same_weights(one, other, **tolerance):
    for name, value in weights(one).items():
        np.testing.assert_allclose(value, weights(other)[name], **tolerance, err_msg=name)


def test_the_attention_preset_builds_and_trains_the_network_that_it_describes(encoder, monkeypatch):
    seen, real = [], loop._step

    def step(task, state, *more):
        seen.append((state.network, state.optimizer))
        return real(task, state, *more)

    limits, clip = set(), torch.nn.utils.clip_grad_norm_
    monkeypatch.setattr(loop, "_step", step)
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda w, n, **k: limits.add(n) or clip(w, n, **k))
    settings = {"epochs": 1, "schedule": "constant", "warmup": 0}
    tagger = spanloom.train(THREE, None, "bert-bilstm-attention-crf", settings, encoder=encoder, threads=1)
    network, optimizer = seen[0]
    assert [layer.rightward.hidden_size for layer in network.encoder.layers] == [128, 128]
    assert weights(tagger)["encoder.project.weight"].shape == (32, 2 * 128 + 64)  # with attention
    assert weights(tagger)["heads.0.scores.weight"].shape == (1 + 2 * 3, 32)  # BIO
    assert (tagger.decoder.windowing.size, limits) == (256, {5})
    assert min(group["lr"] for group in optimizer.param_groups) == pytest.approx(5e-5)
    states = network.encoder.train()._states(torch.ones(50, 2, 32), torch.tensor([50, 50]))
    assert (states == 0).float().mean() == pytest.approx(0.5, abs=0.02)  # dropout

    config = with_backbone_defaults(load_config("bert-bilstm-attention-crf"))
    assert [with_schedule(config, np.ones(rows))[0].batch_size for rows in (200, 2000, 20_000)] == [4, 20, 64]


@pytest.mark.parametrize("preset", ["bert", "bert-crf", "bert-bilstm-crf", "bert-bilstm-attention-crf"])
def test_a_small_dev_set_does_not_keep_a_half_trained_bert_by_luck(preset):
    task = loop.Task(with_backbone_defaults(load_config(preset)), 1, 1, 1, None, None, None, 40)
    figures = enumerate([0.38, 0.64, 0.76, 0.69, 0.73, 0.75, 0.73, 0.73], 1)
    assert task.best_epoch([{"epoch": n, "dev_f1": f1, "dev_loss": n} for n, f1 in figures]) == 8


def test_rates_by_layer_warm_up_and_decay(encoder):
    transformer = backbone_in(encoder, "characters", False).module()
    network = torch.nn.ModuleList([transformer, head := torch.nn.Linear(1, 1)])
    config = with_backbone_defaults(load_config("bert-crf", {"layer_decay": 0.5}))
    optimizer, layers = make_optimizer(network, transformer, config), transformer.model.encoder.layer

    def rates(step):
        set_rates(optimizer, config, step, 100)
        found = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
        return np.array(
            [
                found[w]
                for w in (transformer.embedding_table, *(x.output.dense.bias for x in layers), head.bias)
            ]
        )

    peaks = np.array([1.25e-5, 2.5e-5, 5e-5, 1e-3])
    for step, share in (0, 0.1), (9, 0.91), (50, 0.5), (99, 0.01):
        assert rates(step) == pytest.approx(share * peaks)


def test_frozen_layers_keep_their_weights_and_the_rest_move(tune, encoder):
    before = safetensors.numpy.load_file(encoder / "model.safetensors")
    after = weights(tune(settings={"frozen_layers": 1, "epochs": 2}))
    moved = {
        n
        for n in before
        if n.startswith("bert.") and (before[n] != after[f"transformer.model.{n[5:]}"]).any()
    }
    assert {re.match(r"bert\.encoder\.layer\.\d|.*", name)[0] for name in moved} == {"bert.encoder.layer.1"}


def test_accumulated_gradients_are_those_of_the_whole_batch(tune):
    settings = {"epochs": 3, "batch_size": 12, "optimizer": "sgd"}
    whole, parts = (tune([*AWKWARD, *THREE], settings=settings | {"accumulation": n}) for n in (1, 3))
    assert_same_weights(whole, parts, atol=1e-5)


def test_a_large_batch_is_cut_to_fit_by_itself(tune, monkeypatch):
    sizes, real = [], loop._step
    monkeypatch.setattr(loop, "_step", lambda *a: sizes.extend(b.lengths.sum() for b in a[3]) or real(*a))
    tune([doc(TEXT + "啊" * 243, *WANT)] * 40, settings={"epochs": 1, "batch_size": 40, "dev_share": 0})
    assert sizes == [3500, 3250, 3250]


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_trains_with_the_chain_in_float32(tune, precision, monkeypatch):
    inner, outer, real = set(), set(), losses.chain_loss
    monkeypatch.setattr("spanloom.networks.heads.chain_loss", lambda s, *a: outer.add(s.dtype) or real(s, *a))
    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, output: inner.add(output.dtype) if isinstance(module, torch.nn.Linear) else None
    ):
        tagger = tune(settings={"precision": precision})
    assert (inner, outer) == ({torch.float32, getattr(torch, precision)}, {torch.float32})
    assert spans(tagger.tag(TEXT)) == WANT


@pytest.mark.parametrize(("major", "kind"), [(6, torch.float32), (7, torch.float16), (9, torch.bfloat16)])
def test_precision_follows_the_hardware(major, kind, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (major, 0))
    assert Hardware(torch.device("cuda"), 1).precision("auto") == kind


def test_a_resumed_run_ends_as_an_unbroken_one_does(tune, tmp_path):
    def stop(progress):
        if progress.step == 8:
            raise KeyboardInterrupt

    settings = {"epochs": 5, "batch_size": 1, "dropout": 0.1, "layer_decay": 0.9, "adversarial": 0.1}
    with pytest.raises(KeyboardInterrupt):
        tune(settings=settings, output=tmp_path / "model", progress=stop)
    steps = []
    resumed = tune(settings=settings, output=tmp_path / "model", resume=True, progress=steps.append)
    assert steps[0].step == 7
    assert resumed.manifest == tune(settings=settings).manifest


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "fixture"), [("bert-crf", "encoder"), ("small-crf", "small_encoder")])
def test_two_processes_take_the_steps_that_one_would(tune, preset, fixture, request, tmp_path):
    encoder = request.getfixturevalue(fixture)
    docs, settings = (
        [*AWKWARD[:5], *THREE],
        {"epochs": 3, "batch_size": 3, "dropout": 0.2, "optimizer": "sgd"},
    )
    spanloom.write(docs, tmp_path / "train.jsonl")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    train = f"-m spanloom train train.jsonl -o model --preset {preset} --threads 1 --encoder {encoder}"
    chosen = [f"--set={name}={value}" for name, value in (QUICK | settings).items()]
    command = [sys.executable, "-m", *launch.split(), *train.split(), *chosen]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("Saved"), done.stderr.count("epoch 3/3")) == (1, 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "train.jsonl"]
    alone = tune(docs, preset, settings | {"accumulation": 2}, encoder=encoder)
    assert_same_weights(alone, spanloom.load(tmp_path / "model"), atol=1e-5)


def test_the_command_estimates_its_time_before_the_first_epoch_ends(cli, encoder, tmp_path):
    spanloom.write(THREE * 12, tmp_path / "train.jsonl")
    options = "--preset", "bert", "--encoder", encoder, "--set", "epochs=2"
    run = cli("train", tmp_path / "train.jsonl", "-o", tmp_path / "model", *options)
    assert re.search(r"2 epochs, 18 steps: about \d+ seconds? to go\nepoch 1/2", run.err)
    assert "2 layers" in " ".join(cli("info", tmp_path / "model").out.split())


def test_nested_heads_and_classes(tune):
    nested = doc("青崖镇欢迎澜序云图", (0, 3, "LOC"), (5, 9, "ORG"), (5, 7, "PER"), classes={"mood": "warm"})
    tagger = tune([*THREE[:1], nested, doc("闻澈", (0, 2, "PER"), classes={"mood": "cold"})])
    assert len(tagger.manifest["heads"]) == 2
    assert (spans(found := tagger.tag(nested.text)), found.classes) == (spans(nested), nested.classes)


@pytest.mark.slow
def test_two_stages(tune):
    tagger = tune(preset="two-stage", taxonomy={"who": ["PER", "ORG"], "where": ["LOC"]})
    assert [spans(doc) for doc in tagger.tag_many(THREE)] == [spans(doc) for doc in THREE]


def test_partial_labels_and_a_dictionary(tune):
    tagger = tune([THREE[0], *[doc(TEXT, WANT[0], covers=["PER"])] * 3], dictionary={"LOC": ["青崖镇"]})
    assert spans(tagger.tag(TEXT)) == WANT
    assert "embeddings.features.dictionary.weight" in weights(tagger)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["bilstm-crf", "bert-crf"])
def test_init_adds_a_label_with_the_base_encoder_gone(tune, tmp_path, preset):
    base = tune([*THREE, doc(BOOK, *WANT)], encoder=make_encoder(tmp_path / "encoder"))
    shutil.rmtree(tmp_path / "encoder")
    tagger = tune(
        [doc(BOOK, (8, 10, "BOOK"), covers=["BOOK"])], preset, {"epochs": 80}, init=base, encoder=None
    )
    assert spans(tagger.tag(BOOK)) == [*WANT, (8, 10, "BOOK", "雾书")]
    assert tagger.manifest["config"]["schedule"] == "linear"


@pytest.mark.slow
def test_compare_gives_the_encoder_to_the_presets_that_have_one(encoder, tmp_path):
    settings = {"epochs": 1, "frozen_layers": 1}
    spanloom.compare(
        AWKWARD[:4],
        tmp_path,
        ["bilstm", "bert"],
        seeds=1,
        dev=THREE[:1],
        test=AWKWARD[4:],
        settings=settings,
        encoder=encoder,
    )
    configs = [
        spanloom.load(path.parent).manifest["config"] for path in sorted(tmp_path.rglob("manifest.json"))
    ]
    assert [(c["encoder"], c.get("frozen_layers")) for c in configs] == [(str(encoder), 1), ("none", None)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"window": 600}}, "reads 510 positions"),
        ({"settings": {"frozen_layers": 3}}, "cannot freeze 3 layers"),
        ({"settings": {"encoder_layers": 3}}, "cannot keep 3 layers"),
        ({"settings": {"frozen_layers": 1, "adversarial": 1}}, "Leave out one"),
        ({"settings": {"encoder": "auto"}}, "both name the encoder"),
        ({"preset": "bilstm-crf", "encoder": None}, "needs a pretrained encoder"),
        ({"preset": "bilstm-crf", "init": FORMAT_1}, "has encoder=none"),
        ({"vectors": "vectors.txt"}, "has its own vectors"),
        ({"adapt_to": ["", " "]}, "holds no text"),
        ({"adapt_to": ["\u200b"]}, "holds no text"),
    ],
)
def test_mistakes_are_named(tune, arguments, message):
    with pytest.raises(SpanloomError, match=message):
        tune(**arguments)


def inputs(tagger, network, text):
    lengths = np.array([len(text)])
    ids = tagger.decoder.featurizer([Passage(text)])[1]
    return network.tensors({name: values[None] for name, values in ids.items()}, lengths)


def test_a_transformer_on_a_gpu_is_given_larger_batches(tune):
    decoder, sizes = tune().decoder, []

    def scorer(ids, lengths):
        sizes.append(len(lengths))
        return decoder.scorer(ids, lengths)

    on_cpu, on_gpu = (replace(decoder, scorer=scorer, on_gpu=on_gpu) for on_gpu in (False, True))
    assert (on_cpu.slow, on_gpu.slow) == (True, False)
    on_gpu([Passage(TEXT)] * 1000)
    on_cpu([Passage(TEXT)] * 1000)
    assert sizes[0] == 1000 > max(sizes[1:])


def test_a_classical_model_cannot_adapt():
    with pytest.raises(SpanloomError, match="cannot use --adapt-to"):
        spanloom.train(THREE, preset="crf", adapt_to=[TEXT])


def test_the_adversarial_step_climbs_the_loss_by_its_distance_and_is_undone():
    torch.manual_seed(0)
    table = torch.nn.Embedding(5, 3)
    before, loss = table.weight.detach().clone(), lambda: table(torch.tensor([1, 2])).square().sum()
    (first := loss()).backward()
    with loop.perturbed(table, 0.25):
        assert (table.weight - before).norm().item() == pytest.approx(0.25)
        assert loss() > first
    assert torch.equal(table.weight, before)


def test_adversarial_training_lowers_the_loss_under_the_worst_small_change():
    def worst_loss(tagger):
        network = load_network(tagger.model)
        head, given = network.heads[0], inputs(tagger, network, TEXT)
        tags = [*head.tagset.tags(2, 3), 0, *head.tagset.tags(0, 3)]  # PER, O, LOC
        targets = losses.Targets(np.array([7]), np.eye(len(head.tagset), dtype=bool)[tags][None], np.ones(1))
        head.loss(network(*given).emissions[0], targets).backward()
        with loop.perturbed(network, 2):
            return head.loss(network(*given).emissions[0], targets).item()

    settings = FIT | {"epochs": 25}
    plain, hardened = (spanloom.train(THREE, settings=settings | {"adversarial": size}) for size in (0, 2))
    assert spans(hardened.tag(TEXT)) == WANT
    assert worst_loss(hardened) < worst_loss(plain) / 2


@pytest.mark.parametrize("preset", ["bilstm-crf", "two-stage"])
def test_a_light_model_tags_through_pytorch_as_it_would_on_a_gpu(preset, tmp_path):
    tagger = spanloom.train(
        THREE, None, preset, FIT | {"epochs": 30}, output=tmp_path / "model", dictionary={"LOC": ["青崖镇"]}
    )
    moved = spanloom.load(tmp_path / "model", device="cpu:0").with_rules(block={"ORG": ["无"]})
    assert isinstance(moved.decoder.scorer.__self__, torch.nn.Module)
    assert spans(found := moved.tag(TEXT)) == WANT
    assert [s.score for s in found.spans] == pytest.approx(
        [s.score for s in tagger.tag(TEXT).spans], abs=0.01
    )


def test_a_device_that_cannot_tag_is_named(cli, tmp_path):
    assert "cannot use device 'cuda:99'" in cli("tag", FORMAT_1, "--text", TEXT, "--device", "cuda:99").err
    spanloom.train(THREE, preset="hmm", output=tmp_path / "hmm")
    assert (
        "hmm model cannot use --device"
        in cli("tag", tmp_path / "hmm", "--text", TEXT, "--device", "cuda").err
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_an_encoder_trains_and_tags_on_a_gpu(tune, tmp_path):
    tune(device="cuda", output=tmp_path / "model")
    for device in "cpu", "cuda":
        assert spans(spanloom.load(tmp_path / "model", device=device).tag(TEXT)) == WANT


def test_new_layers_over_a_transformer_start_as_the_identity():
    inputs, lengths = torch.randn(6, 2, 3), torch.tensor([6, 4])
    assert torch.equal(Encoder(3, 4, 2, 6, 0, 0.5, residual=True).eval()(inputs, lengths), inputs)


def test_a_model_from_before_the_residual_path_is_continued_without_one(tune):
    new, old = (tune(preset="bert-bilstm-crf", settings={"epochs": 1} | s) for s in ({}, {"residual": False}))
    config = {name: value for name, value in old.model.manifest.config.items() if name != "residual"}
    stored = spanloom.Tagger(old.model.updated(config=config))
    continued = spanloom.train(THREE, init=stored, settings={"epochs": 1}, threads=1)
    assert ["encoder.project.weight" in weights(each) for each in (new, continued)] == [True, False]
