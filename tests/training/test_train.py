import json
import random

import numpy as np
import pytest
import safetensors.numpy
import torch

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning
from spanloom.demos.demo import generate
from spanloom.model.config import Config
from spanloom.tagging.scorers.fused import FusedScorer
from spanloom.tagging.scorers.onnx import OnnxScorer
from spanloom.tagging.scorers.protocols import Output
from spanloom.training.data.augment import MentionSwapper
from spanloom.training.data.corpus import prepare
from spanloom.training.neural.loop import Task
from spanloom.training.settings import load_config
from tests.helpers import AWKWARD, FIT, FORMAT_1, SMALL, TEXT, THREE, WANT, contents, doc, python, spans
from tests.models import matrix

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

SIX_EPOCHS = SMALL | {
    "epochs": 6,
    "batch_size": 1,
    "patience": 6,
    "checkpoint_steps": 1,
    "schedule": "linear",
}


def fitted(docs, epochs=40, **settings):
    return spanloom.train(docs, settings=FIT | {"epochs": epochs} | settings)


@pytest.mark.slow
def test_an_entity_far_past_the_window_is_learned_found_and_scored():
    far = doc("啊" * 5000 + "岑望舒", (5000, 5003, "PER"))
    tagger = fitted([far], epochs=8, window=64)
    assert spans(tagger.tag(far.text)) == spans(far)
    assert tagger.history[-1]["dev_f1"] == 1
    assert spanloom.evaluate([far], [Doc(far.text)]).false_negatives == 1


def test_lines_are_not_cut_when_a_span_crosses_one():
    docs = [doc("住在青崖镇\n云图路3号的人", (2, 11, "ADDRESS")), *THREE]
    assert spans(fitted(docs).tag(docs[0].text)) == spans(docs[0])


def test_a_spaced_language_gets_words_and_learns_from_their_spelling():
    dice = random.Random(0)

    def sentence():
        stem = "".join(dice.choices("bcdfglmnpr", k=5))
        ending, label = dice.choice([("ville", "LOC"), ("sson", "PER")])
        return doc(f"We saw {stem}{ending}, twice.", (7, 12 + len(ending), label))

    tagger = spanloom.train([sentence() for _ in range(120)], settings={"epochs": 5, "layers": 2})
    fresh = [sentence() for _ in range(20)]
    assert tagger.manifest["units"] == "words"
    assert spanloom.evaluate(fresh, tagger.tag_many(fresh)).f1 == 1


@pytest.mark.parametrize("scheme", ["bioes", "bio"])
def test_a_label_that_a_record_does_not_cover_is_not_taught_as_outside(scheme):
    text, reading = "岑望舒在青崖镇读雾书", doc("闻澈在青崖镇读报", (0, 2, "PER"), (3, 6, "LOC"))
    for covers, want in (["BOOK"], WANT), (None, []):
        tagger = fitted([*THREE, reading, *[doc(text, (8, 10, "BOOK"), covers=covers)] * 3], scheme=scheme)
        assert spans(tagger.tag(text)) == [*want, (8, 10, "BOOK", "雾书")]


def test_a_candidate_is_not_taught_as_outside():
    maybe = doc(TEXT, WANT[0], candidates=[Span(4, 7, "LOC")])
    assert spans(fitted([*THREE, *[maybe] * 4]).tag(TEXT)) == WANT


@pytest.mark.parametrize(("weight", "label"), [(9, "ORG"), (0.1, "LOC")])
def test_the_heavier_of_two_conflicting_records_wins(weight, label):
    tagger = fitted([doc("青崖镇", (0, 3, "LOC")), doc("青崖镇", (0, 3, "ORG"), weight=weight)])
    assert spans(tagger.tag("青崖镇")) == [(0, 3, label, "青崖镇")]


@pytest.mark.parametrize("preset", matrix(["bilstm-crf", "small-crf"], "bilstm-crf"))
def test_thirty_sentences_get_enough_steps_with_no_tuning(preset):
    claims, _ = generate("expense-claims")
    tagger = spanloom.train(claims[:30], preset=preset)
    assert spanloom.evaluate(claims[30:], tagger.tag_many(claims[30:])).f1 > 0.8


def test_a_dev_set_is_held_out_and_the_best_epoch_is_the_one_kept():
    claims, _ = generate("expense-claims")
    tagger = spanloom.train(claims[:100], settings=SMALL | {"epochs": 3})
    manifest = tagger.manifest
    assert (manifest["profile"]["records"], manifest["dev"]["records"]) == (90, 10)
    assert manifest["heads"][0]["calibration"] != {"slope": 1, "intercept": 0}
    assert manifest["dev"]["f1"] == max(line["dev_f1"] for line in tagger.history)
    assert None not in manifest["config"].values()
    assert not any(span.text in json.dumps(manifest, ensure_ascii=False) for span in claims[0].spans)


def test_a_few_long_documents_spare_one_for_the_dev_set():
    docs = [
        doc(f"{TEXT}\n" * 300 + str(n), *((8 * k, 8 * k + 3, "PER") for k in range(300))) for n in range(4)
    ]
    assert fitted(docs, epochs=1).manifest["dev"]["records"] == 1


def test_a_text_that_is_most_of_the_data_is_never_held_out():
    docs = [doc(f"{TEXT}{n}", *WANT) for n in range(60)] + [doc("啊" * 9000 + "闻澈", (9000, 9002, "PER"))]
    config = load_config("bilstm-crf", {"dev_share": 0.5})
    assert all(docs[-1] in prepare(docs, None, config, seed).train for seed in range(8))


def test_records_that_cover_every_label_are_the_ones_held_out():
    docs = [doc(f"{TEXT}{n}", *WANT, covers=["PER"] if n % 4 else None) for n in range(400)]
    dev = prepare(docs, None, load_config("bilstm-crf"), 0).dev
    assert [doc.covers for doc in dev] == [None] * 10


def test_spans_that_cannot_be_shown_wrong_do_not_calibrate():
    with pytest.warns(SpanloomWarning, match="covers none of the labels found"):
        tagger = spanloom.train(THREE, [doc(TEXT, *WANT, covers=["ORG"])], preset="crf")
    assert tagger.manifest["heads"][0]["calibration"] == {"slope": 1, "intercept": 0}


def test_a_light_records_mention_is_seldom_swapped_in():
    docs = [doc("闻澈", (0, 2, "PER"))] * 500 + [doc("错了", (0, 2, "PER"), weight=0.02)]
    assert 0 < sum(doc.text == "错了" for doc in MentionSwapper(docs)(1, np.random.default_rng(0))) < 30


def test_training_stops_when_the_dev_score_does_and_keeps_the_best_weights():
    contrary = [doc(TEXT, (0, 3, "LOC"), (4, 7, "PER"))]  # so that learning only makes it worse
    tagger = spanloom.train(THREE, contrary, settings=FIT | {"epochs": 60, "patience": 25})
    best = tagger.manifest["training"]["best_epoch"]
    assert len(tagger.history) == best + 25 < 60
    assert tagger.history[-1]["train_loss"] < 0.1
    assert spans(tagger.tag(TEXT)) != WANT


def test_where_f1_is_unknown_the_margin_is_on_recall():
    task = Task(load_config(None, {"dev_margin": 2}), 1, 1, 1, None, None, None, 2500)
    figures = enumerate([(3, 0.9), (1, 0.7), (2, 0.69), (2, 0.6)], 1)
    history = [{"epoch": n, "dev_f1": None, "dev_loss": loss, "dev_recall": r} for n, (loss, r) in figures]
    assert task.best_epoch(history) == 3


@pytest.mark.parametrize(("margin", "spans", "kept"), [(0, 25, 2), (2, 25, 4), (2, 2500, 2), (1, 25, 3)])
def test_with_a_margin_the_latest_epoch_within_noise_of_the_best_is_kept(margin, spans, kept):
    task = Task(load_config(None, {"dev_margin": margin}), 1, 1, 1, None, None, None, spans)
    history = [
        {"epoch": n, "dev_f1": f1, "dev_loss": n} for n, f1 in enumerate([0.1, 0.5, 0.45, 0.35, 0.2], 1)
    ]
    assert task.best_epoch(history) == kept
    assert task.best_epoch([line | {"dev_f1": None} for line in history]) == 1  # matches give only a loss


def test_a_margin_keeps_the_weights_of_the_later_epoch_and_trains_on():
    contrary = [doc(TEXT, (0, 3, "LOC"), (4, 7, "PER"))]
    tagger = spanloom.train(THREE, contrary, settings=FIT | {"epochs": 40, "patience": 5, "dev_margin": 10})
    assert tagger.manifest["training"]["best_epoch"] == 40
    assert spans(tagger.tag(TEXT)) == WANT


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_in_another_process(tmp_path):
    code = "import sys, spanloom; from tests.helpers import THREE, SMALL;"
    code += "spanloom.train(THREE, settings=SMALL | {'epochs': 3}, seed=7, output=sys.argv[1])"
    for hash_seed in "12":
        python(code, tmp_path / hash_seed, env={"PYTHONHASHSEED": hash_seed})
    spanloom.train(THREE, settings=SMALL | {"epochs": 3}, seed=8, output=tmp_path / "other")
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    assert (
        contents(tmp_path / "1")["weights.safetensors"] != contents(tmp_path / "other")["weights.safetensors"]
    )


def stop_at(step, output, settings=SIX_EPOCHS):
    def interrupt(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spanloom.train(THREE, settings=settings, output=output, progress=interrupt)


@pytest.mark.parametrize(("step", "optimizer"), [(9, "adamw"), (2, "adamw"), (18, "adamw"), (10, "sgd")])
def test_a_resumed_run_ends_as_an_unbroken_one_does(model_folder, tmp_path, step, optimizer):
    settings, steps = SIX_EPOCHS | {"optimizer": optimizer}, []
    stop_at(step, tmp_path / "broken", settings)
    assert not (tmp_path / "broken").exists()
    spanloom.train(THREE, settings=settings, output=tmp_path / "broken", resume=True, progress=steps.append)
    assert [progress.step for progress in steps] == list(range(step + 1, 19))
    assert contents(tmp_path / "broken") == contents(model_folder(THREE, settings=settings))
    assert [path.name for path in tmp_path.iterdir()] == ["broken"]


def test_a_checkpoint_from_before_a_setting_existed_is_resumed(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        identity = Config.identity
        patch.setattr(
            Config, "identity", lambda c: {k: v for k, v in identity(c).items() if "margin" not in k}
        )
        stop_at(16, tmp_path / "model")
    steps = []
    spanloom.train(THREE, settings=SIX_EPOCHS, output=tmp_path / "model", resume=True, progress=steps.append)
    assert steps[0].step == 17


def test_stopping_while_a_checkpoint_is_written_leaves_the_one_before(tmp_path, monkeypatch):
    def die_halfway(tensors, path, notes):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    stop_at(4, tmp_path / "model")
    with monkeypatch.context() as patch:
        patch.setattr(safetensors.numpy, "save_file", die_halfway)
        with pytest.raises(KeyboardInterrupt):
            spanloom.train(THREE, settings=SIX_EPOCHS, output=tmp_path / "model", resume=True)
    steps = []
    spanloom.train(THREE, settings=SIX_EPOCHS, output=tmp_path / "model", resume=True, progress=steps.append)
    assert steps[0].step == 5


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"docs": [*THREE, THREE[0]]}, "the training data"),
        ({"docs": [*THREE[:2], doc(THREE[2].text, (0, 3, "TOWN"))]}, "the labels .*TOWN"),
        ({"dictionary": {"LOC": ["青崖镇"]}}, "the dictionary data"),
        ({"seed": 1}, r"the seed \(from 0 to 1\)"),
        ({"settings": SIX_EPOCHS | {"dropout": 0.1}}, "the setting dropout"),
    ],
)
def test_resuming_names_what_changed(tmp_path, change, named):
    stop_at(4, tmp_path / "model")
    with pytest.raises(SpanloomError, match=named):
        spanloom.train(
            **{"docs": THREE, "settings": SIX_EPOCHS} | change, output=tmp_path / "model", resume=True
        )


def test_divergence_is_diagnosed_and_leaves_the_old_model(tiny, tmp_path):
    tiny.save(tmp_path / "model")
    before = contents(tmp_path / "model")
    with pytest.raises(SpanloomError, match=r"diverged at step \d+.*Lower the learning rate"):
        spanloom.train(THREE, settings=SMALL | {"learning_rate": 1e30}, output=tmp_path / "model")
    assert contents(tmp_path / "model") == before


@pytest.mark.parametrize("scorer", [FusedScorer, OnnxScorer])
def test_an_export_that_differs_on_unseen_shapes_leaves_no_model(tmp_path, monkeypatch, scorer):
    real = scorer.__call__
    monkeypatch.setattr(
        scorer,
        "__call__",
        lambda self, ids, n: Output([real(self, ids, n).emissions[0] + 10 * (n.max() > 7)]),
    )
    with pytest.raises(SpanloomError, match="on an input of 8 units"):
        spanloom.train(THREE, settings=SMALL | {"epochs": 1}, output=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_weights_are_stored_once_and_vocabularies_are_capped(tmp_path):
    spanloom.train(AWKWARD, None, "bilstm-crf", {"epochs": 1, "max_vocabulary": 5}, output=tmp_path / "model")
    files = contents(tmp_path / "model")
    assert max(map(len, safetensors.numpy.load(files["vocabularies.safetensors"]).values())) == 5
    assert len(files["network.onnx"]) < len(files["weights.safetensors"]) / 5


def test_training_leaves_the_callers_threads_and_random_state_alone():
    def state():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    before = state()
    spanloom.train(THREE, settings=SMALL | {"epochs": 1}, threads=before[0] + 1).tag(TEXT)
    assert state() == before


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ([], r"too few examples.*LOC \(2\), ORG \(1\), PER \(3\)"),
        ([], "no dev set was held out"),
        ([doc("闻澈", (0, 2, "per"))], "--rename per=PER"),
        ([doc(TEXT, (0, 3, "ORG"))], "text of an earlier one but other labels"),
        ([doc("青崖\n镇", (0, 4, "LOC"))], "record 4: .* crosses a line break"),
        ([Doc("无标注", covers=[])], "left out 1 unlabelled record .* record 4"),
    ],
)
def test_warnings_about_the_data(extra, message):
    with pytest.warns(SpanloomWarning, match=message):
        fitted(THREE + extra, epochs=1)


def test_a_span_with_an_edge_inside_a_word_is_reported():
    with pytest.warns(SpanloomWarning, match="cannot learn 1 span .* 'Zelvin'.*units=characters"):
        fitted([doc("He is a Zelviner now", (8, 14, "LOC"))], epochs=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"docs": []}, "holds no examples"),
        ({"docs": [Doc("无标注", covers=[])]}, "holds no labelled span"),
        ({"docs": [doc("长" * 4001, (0, 4001, "X"))]}, "the limit is 4,000"),
        ({"docs": [doc("字", (0, 1, str(n))) for n in range(1001)]}, "1,001 labels"),
        ({"docs": [doc("长" * 9, (0, 9, "X"))], "settings": {"window": 16}}, "Set window to 27 or more"),
        ({"settings": {"hiden_width": 8}}, "unknown setting 'hiden_width'. Did you mean 'hidden_width'"),
        ({"settings": {"dropout": "lots"}}, "setting dropout cannot be 'lots'"),
        ({"preset": "bilstm_crf"}, "Did you mean 'bilstm-crf'"),
        ({"device": "cuda:99"}, "cannot use device 'cuda:99'"),
        ({"docs": [doc("闻 澈", (1, 2, "X"))]}, "is white space"),
        ({"preset": "hmm", "settings": {"epochs": 3}}, "hmm model cannot use the setting epochs"),
        (
            {"preset": "hmm", "dictionary": {"X": ["闻"]}},
            "cannot use --dictionary.* rules or crf or a network",
        ),
        ({"preset": "crf", "init": FORMAT_1}, "crf model cannot use --init"),
        ({"preset": "crf", "docs": [*THREE, doc(TEXT, covers=["ORG"])]}, 'the "covers" of record 4'),
        ({"preset": "crf", "docs": [doc(TEXT, *WANT, weight=2)]}, 'the "weight" of record 1'),
        ({"preset": "crf", "settings": {"columns": True}}, "needs words with features"),
        ({"preset": "rules", "docs": []}, "needs labelled data, --rules"),
        ({"rules": "rules.toml"}, "network model cannot use --rules"),
        ({"settings": {"label_weights": "PRE:3"}}, "unknown label in label_weights 'PRE'"),
        ({"settings": {"label_weights": "PER:lots"}}, "such as PER:5"),
        ({"resume": True}, "resume needs"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(SpanloomError, match=message):
        spanloom.train(**{"docs": THREE} | arguments)


def test_settings_override_a_preset_file(file):
    preset = file("\ufeffhidden_width = 8\r\nepochs = 9\r\n", "mine.toml")
    config = spanloom.train(THREE, preset=preset, settings={"epochs": "1"}).manifest["config"]
    assert (config["hidden_width"], config["epochs"]) == (8, 1)
    with pytest.raises(SpanloomError, match=r"bad\.toml: .*line 1"):
        spanloom.train(THREE, preset=file("epochs: 9", "bad.toml"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU here")
def test_a_model_trained_on_a_gpu_tags_on_the_cpu():
    assert spans(spanloom.train(THREE, settings=FIT | {"epochs": 40}, device="cuda").tag(TEXT)) == WANT
