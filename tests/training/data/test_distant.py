"""Training on records that were labelled by matching."""

import random
from dataclasses import replace

import numpy as np
import pytest

import spanloom
from spanloom import Span, SpanloomError, SpanloomWarning
from spanloom.demos.domains import NameInventory
from spanloom.training.data.candidates import with_candidate_priors
from spanloom.training.data.distant import repeat_corrected, without_superseded
from spanloom.training.settings import load_config, with_backbone_defaults, with_schedule
from tests.helpers import SMALL, doc

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

LABELS = "银行", "药品", "酒店", "赛事"


def only(each):
    return replace(each, spans=[span for span in each.spans if span.label in LABELS])


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["bilstm-crf", "small-crf"])
def test_plain_training_finds_unlisted_names_without_labelling_everything(cli, tmp_path, preset):
    world = NameInventory(0)
    raw = [each.text for each in (only(world.sentence()) for _ in range(2500)) if each.spans]
    raw += [world.sentence().text for _ in range(300)]
    spanloom.write(spanloom.annotate(raw, {k: world.lists()[k] for k in LABELS}), tmp_path / "matched.jsonl")
    options = ["--preset", preset, *["--set", "epochs=8"] * (preset == "bilstm-crf")]
    run = cli("train", tmp_path / "matched.jsonl", "-o", tmp_path / "model", *options)
    assert "F1 is unknown" in run.out
    assert "First a pilot" in run.err
    assert "% of 银行" in run.out
    assert "unlabelled record" not in run.err + cli("check", tmp_path / "matched.jsonl").out
    assert "dev recall" in run.err
    assert "no labels to judge precision" in " ".join(cli("info", tmp_path / "model").out.split())

    tagger, fresh = (
        spanloom.load(tmp_path / "model"),
        [only(world.sentence(held_out=True)) for _ in range(300)],
    )
    scores = spanloom.evaluate(fresh, tagger.tag_many(fresh))
    assert min(scores.precision, scores.recall) > 0.7
    lowest, best = min(tagger.history, key=lambda e: e["dev_loss"]), tagger.manifest["training"]["best_epoch"]
    assert best == lowest["epoch"] or (preset == "small-crf" and best > lowest["epoch"])


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["bilstm-crf", "small-crf"])
def test_context_decides_whether_a_doubtful_word_is_an_entity(preset):
    dice = random.Random(0)
    lists = {
        "car": ["迷你", "唐", "A7", "雅阁", "帕萨特", "凯美瑞", "卡罗拉", "雷克萨斯", "汉兰达", "桑塔纳"],
        "film": ["你的名字", "流浪地球", "霸王别姬", "让子弹飞", "无间道", "阿凡达", "红高粱"],
    }
    named = [
        "我想买一辆{car}",
        "{car}的油耗怎么样",
        "试驾了{car}感觉不错",
        "昨晚看了电影{film}",
        "{film}的票房很高",
    ]
    ordinary = [
        "你的名字是什么",
        "迷你锁扣包很好看",
        "请写下你的名字",
        "这个迷你风扇不错",
        "唐朝的诗人很多",
        "今天天气不错",
    ]
    raw = [
        dice.choice(["", "请问", "听说"]) + dice.choice(named * 2 + ordinary) + dice.choice(["", "。", "啊"])
        for _ in range(800)
    ]
    raw = [text.format(**{label: dice.choice(words) for label, words in lists.items()}) for text in raw]
    tagger = spanloom.train(spanloom.annotate(raw, lists), preset=preset)
    wrong = {span.text for found in tagger.tag_many(ordinary) for span in found.spans}
    assert wrong.isdisjoint(["迷你", "唐", "你的名字"])
    # Unmatched text may hold entities, and the small encoder can take 迷你风扇 for an unlisted title.
    assert preset == "small-crf" or not wrong
    found = tagger.tag_many(["我想买一辆迷你", "唐的油耗怎么样", "昨晚看了电影你的名字"])
    assert [[span.text for span in each.spans] for each in found] == [["迷你"], ["唐"], ["你的名字"]]


def test_a_word_that_matches_very_often_is_a_less_likely_candidate():
    sure = [doc(f"见{n:03}了", (1, 4, "X"), covers=[]) for n in range(50)]
    rare, common = (doc(f"见{word}了", covers=[], candidates=[Span(1, 2, "X")]) for word in "唐中")
    scored = with_candidate_priors([*sure, rare, *[common] * 200])
    assert scored[50].candidates[0].score > 0 > scored[51].candidates[0].score


@pytest.mark.parametrize(("covers", "rows", "epochs"), [(None, 10_000, 6), ([], 10_000, 3), ([], 400, 10)])
def test_the_small_encoder_reads_many_matches_fewer_times(covers, rows, epochs):
    config = with_backbone_defaults(load_config("small-crf"))
    assert with_schedule(config, np.ones(rows), docs=[doc("唐", covers=covers)])[0].epochs == epochs


def test_a_corrected_record_replaces_its_matches_and_counts_for_more():
    matched = [doc(f"第{n}句", covers=[]) for n in range(9)]
    docs = without_superseded([*matched, doc("第0句")])
    assert docs == [*matched[1:], doc("第0句")]
    assert [repeat_corrected(docs, weight).count(doc("第0句")) for weight in (1, 5, 100)] == [1, 5, 8]


@pytest.mark.slow
def test_continuing_on_the_matches_of_a_new_label_keeps_the_old_ones():
    world = NameInventory(0)
    old, new = LABELS[:3], LABELS[3]
    docs = [each for each in (only(world.sentence()) for _ in range(2500)) if each.spans]
    quick = {"preset": "bilstm-crf", "settings": {"epochs": 8}, "threads": 1}
    base = spanloom.train([each for each in docs if new not in {span.label for span in each.spans}], **quick)
    matched = spanloom.annotate([each.text for each in docs], {new: world.lists()[new]})
    fresh = [only(world.sentence(held_out=True)) for _ in range(500)]
    before, after = (
        spanloom.evaluate(fresh, tagger.tag_many(fresh)).labels
        for tagger in (base, spanloom.train(matched, init=base, **quick))
    )
    assert all(after[label].recall > 0.8 * before[label].recall > 0.5 for label in old)
    assert after[new].recall > 0.5


def test_a_label_with_only_candidates_is_named():
    doubted = doc("唐朝", covers=[], candidates=[Span(0, 1, "car")])
    with pytest.raises(SpanloomError, match="candidates but no span"):
        spanloom.train([doubted])
    with pytest.warns(SpanloomWarning, match="will never give car"):
        spanloom.train([doc("闻澈", (0, 2, "PER"), covers=[]), doubted], settings=SMALL | {"epochs": 1})


def test_matches_are_no_test_set(tmp_path):
    matched = [doc(f"岑望舒{n}", (0, 3, "PER"), covers=[]) for n in range(100)]
    with pytest.warns(SpanloomWarning, match="precision and F1 of PER are too high"):
        spanloom.evaluate(matched, matched)
    with pytest.raises(SpanloomError, match="Give fully labelled records with --test"):
        spanloom.compare(matched, tmp_path)
