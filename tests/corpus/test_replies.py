"""Reading files of labels and a language model's replies, and finding the offsets of its mentions."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanloom import Doc, SpanloomError, SpanloomWarning, annotate
from spanloom.corpus.annotate.llm.labels import read_labels
from spanloom.corpus.annotate.llm.offsets import place
from spanloom.corpus.annotate.llm.prompt import Mention, mentions_in
from tests.language_model import completion, serving

DESCRIBED = {"PER": "人名，不含称谓", "LOC": ""}
ONE = '{"entities": [{"label": "PER", "text": "闻澈"}]}'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# 标签\r\nPER：人名，不含称谓\r\n\r\nLOC\r\n".encode("gbk")),
        ("a.txt", "PER\t人名，不含称谓\nLOC".encode("utf-16")),
        ("a.txt", "1. PER 人名，不含称谓\n2. LOC"),
        ("a.md", "- **PER** - 人名，不含称谓\n- LOC"),
        ("a.yaml", "---\nlabels:\n  PER: 人名，不含称谓\n  LOC:\n"),
        ("a.csv", "\ufeff标签表,,\n序号,标签,说明,状态\n1,PER,人名，不含称谓,已定\n2,LOC,\n,,\n"),
        ("a.csv", "PER;人名，不含称谓\nLOC;\n"),
        ("a.toml", '[labels]\nPER = "人名，不含称谓"\nLOC = ""'),
        ("a.json", '{"PER": "人名，不含称谓", "LOC": null}'),
        ("a.json", '[{"name": "PER", "description": "人名，不含称谓"}, "LOC"]'),
    ],
)
def test_labels_with_descriptions(file, name, content):
    assert read_labels(str(file(content, name))) == DESCRIBED


@pytest.mark.parametrize("content", ["PER, LOC", "O\nB-PER\nI-PER\nB-LOC", '{"0": "PER", "1": "LOC"}'])
def test_bare_labels(file, content):
    assert read_labels(file(content)) == {"PER": "", "LOC": ""}


def test_labels_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [], ["Description", "Label"], *((about, label) for label, about in DESCRIBED.items()):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx") == DESCRIBED


@pytest.mark.parametrize(
    ("content", "message"),
    [("\n", "gives 0 labels"), ("PER the name of a person\nLOC", "too long"), ("[1]", "not a label")],
)
def test_a_file_that_holds_no_labels_is_refused(file, content, message):
    with pytest.raises(SpanloomError, match=message):
        read_labels(file(content))


@pytest.mark.parametrize(
    "reply",
    [
        f"好的：\n```json\n{ONE}\n```\n以上。",
        f'<think>{{"entities": []}}?</think>\n{ONE}',
        f'It opens no tag. {{"entities": []}}?</think>{ONE}',
        '```\n[{"type": "PER", "text": " 闻澈", "start": 9}]\n```',
    ],
)
def test_the_answer_is_found_in_its_wrapping(reply):
    assert mentions_in(reply) == [("PER", "闻澈")]


@pytest.mark.parametrize(
    "reply",
    [ONE[:-2], f"<think>{ONE}", f"<think>{ONE}</think>No.", "{}", '{"entities": null}', "[抱歉]", "No []"],
)
def test_what_holds_no_answer(reply):
    assert mentions_in(reply) is None


@pytest.mark.parametrize(
    ("wrapping", "believed"),
    [
        ("%s", True),
        ("<think>无</think>\n```json\n%s\n```", True),
        ("抱歉，我不能处理。%s", False),
        (f"{ONE}\n如果没有实体，则返回 %s", False),
    ],
)
def test_no_entity_is_believed_only_as_the_whole_reply(wrapping, believed):
    assert mentions_in(wrapping % '{"entities": [ ]}') == ([] if believed else None)


@pytest.mark.parametrize("reason", ["error", "MAX_TOKENS", "model_length", "SAFETY"])
def test_each_servers_word_for_an_unfinished_reply(reason, monkeypatch, tmp_path):
    monkeypatch.setenv("SPANLOOM_CACHE", str(tmp_path))
    with serving(lambda _: completion(ONE, reason)) as server, pytest.warns(SpanloomWarning, match="left 1"):
        (draft,) = annotate(["闻澈"], llm=server.url, llm_model="qwen", labels=["PER"])
    assert not draft.labelled


@pytest.mark.parametrize(
    ("text", "listed", "starts", "doubted"),
    [
        ("闻澈说闻澈", "闻澈", [0, 3], []),
        ("闻澈说闻澈", "闻澈 闻澈 闻澈", [0, 3], []),
        ("闻澈闻澈说闻澈", "闻澈 闻澈", [], [0, 2, 5]),
        ("南京大学在南京", "南京 南京大学", [0, 5], []),
        ("南京大学", "南京大学 南京", [0, 0], []),
        ("南京的南京大学", "南京大学 南京 南京", [0, 3, 3], []),
        ("中方在其中", "中", [], [0, 4]),
        ("其中闻澈访中", "闻澈 中", [2, 5], [1]),
        ("1300元和300元", "300元", [6], []),
        ("😀ＩＢＭ和IBM", "IBM", [1, 5], []),
        ("İ iPhone 15", "IPHONE15", [2], []),
        ("US told us", "US", [0], []),
        ("Art of a party", "art", [0], []),
        ("在臺灣", "台湾", [1], []),
        ("闻\u200b澈", "闻澈", [0], []),
        ("南京和南京", "南京#2", [], []),
    ],
)
def test_offsets(text, listed, starts, doubted):
    placed = place(text, [Mention("X", value) for value in listed.split()])
    assert [sorted(span.start for span in spans) for spans in placed[:2]] == [starts, doubted]


def test_a_word_with_two_labels_gets_them_in_order():
    spans = place("苹果卖苹果", [Mention("ORG", "苹果"), Mention("FOOD", "苹果")]).spans
    assert [span.key for span in spans] == [(0, 2, "ORG"), (3, 5, "FOOD")]


@given(st.text("南京aAＡ1 😀", max_size=12), st.lists(st.text("南京aA1😀", max_size=3), max_size=6))
def test_a_span_is_never_given_twice_and_reads_as_a_mention(text, values):
    placed = place(text, [Mention("X", value) for value in values])
    found = Doc(text, placed.spans + placed.candidates).spans
    assert len({span.key for span in found}) == len(found)
    assert {"".join(span.text.replace("Ａ", "a").lower().split()) for span in found} <= set(
        map(str.lower, values)
    )
