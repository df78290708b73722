"""Sheets with Chinese headings and reasons, which must read back as the English ones do."""

import csv
from contextlib import nullcontext
from dataclasses import replace

import openpyxl
import pytest

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning
from spanloom.formats.sheets.reserved import META_COLUMNS
from spanloom.language import catalogue
from spanloom.text.doc import OURS
from tests.helpers import FORMAT_1, TEXT, THREE, WANT, doc, spans

pytestmark = pytest.mark.filterwarnings("error::spanloom.SpanloomWarning")

CLAIM = Doc(
    "闻澈花了300美元，另付若干",
    [
        Span(0, 2, "PER", score=0.5, meta={OURS: {"source": "dictionary"}}),
        Span(4, 9, "金额", score=0.9, meta={"value": 300, "currency": "USD"}),
        Span(12, 14, "金额", score=0.9, meta={"value": None}),
    ],
    meta={"id": "甲"},
    classes={"intent": "报销"},
)
LAYOUTS = pytest.mark.parametrize("wide", [None, ["PER", "LOC", "ORG", "金额"]], ids=["long", "wide"])
SUFFIXES = pytest.mark.parametrize("suffix", ["csv", "xlsx"])


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def saved(rows, path, encoding="utf-8-sig"):
    """As a spreadsheet saves them."""
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell or None for cell in row])
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file).writerows(rows)
    return path


def both(docs, folder, suffix, **options):
    """The records, read back from an English sheet and from a Chinese one."""
    for language in "en", "zh":
        spanloom.write(docs, path := folder / f"{language}.{suffix}", language=language, **options)
        yield spanloom.read(path)


def test_a_row_for_each_span(tmp_path):
    spanloom.write([CLAIM], path := tmp_path / "out.csv", language="zh", require=["LOC"])
    header, *rows = table(path)
    assert (
        " ".join(header)
        == "id 文本 intent 标签 实体 起始位置 结束位置 概率 标准值 标准值（币种） 来源 待复核 spanloom"
    )
    assert [row[-2] for row in rows] == [
        "是：缺少“LOC”",
        "是：缺少“LOC”",
        "是：缺少“LOC”；无法得出标准值：若干",
    ]


def test_a_column_for_each_label(tmp_path):
    docs = [doc(TEXT, (*WANT[0], 0.5)), doc("好的"), doc(TEXT, (*WANT[0], 0.9), calibrated=False)]
    spanloom.write(docs, path := tmp_path / "out.csv", wide=["PER"], language="zh")
    header, *rows = table(path)
    assert header == ["文本", "PER", "最低概率", "待复核", "spanloom"]
    assert [row[3] for row in rows] == ["是", "未找到实体", "是：模型的概率未经校准"]


@LAYOUTS
@SUFFIXES
def test_it_reads_back_as_the_english_does(tmp_path, wide, suffix):
    long = doc(TEXT * 50, *((7 * n, 7 * n + 3, "PER") for n in range(50)))
    english, chinese = both([CLAIM, *THREE, doc("好的"), long], tmp_path, suffix, wide=wide)
    assert chinese == english
    assert [span.meta.get("currency") for span in chinese[0].spans] == [None, "USD", None]
    assert [each.meta for each in chinese] == [each.meta for each in english]


@LAYOUTS
@SUFFIXES
def test_a_users_columns_with_our_headings_stay_the_users(tmp_path, wide, suffix):
    english = ["label", "span", "start", "end", "score", "review", "source", "lowest probability"]
    names = [*english, *(catalogue()[name] for name in (*english, *META_COLUMNS, "text", "normalized"))]
    meta = dict.fromkeys([*names, "金额 标准值", "标准值（时间）"], "闻澈") | {"spanloom_doubts": "漏标"}
    english, chinese = both([replace(CLAIM, meta=meta)], tmp_path, suffix, wide=wide)
    assert (chinese, chinese[0].meta, spans(chinese[0])) == (english, meta, spans(CLAIM))


@pytest.mark.parametrize("label", ["文本", "Text", "待复核", "最低概率", "疑点"])
def test_a_label_may_have_the_name_of_a_heading(tmp_path, label):
    record = doc(TEXT, (0, 3, label), meta={"spanloom_doubts": "多标"})
    english, chinese = both([record], tmp_path, "csv", wide=[label])
    assert (chinese, chinese[0].text, spans(chinese[0])) == (english, TEXT, spans(record))


def test_a_users_own_sheet_with_our_headings_is_not_ours(file):
    path = file(f"文本,标签,实体,起始位置,结束位置,概率,疑点\n{TEXT},投诉,法人,1,3,0.5,没有\n", "own.csv")
    (record,) = spanloom.read(path)
    assert (record.spans, record.labelled) == ((), False)
    assert list(record.meta) == ["标签", "实体", "起始位置", "结束位置", "概率", "疑点"]


def test_a_column_that_a_reviewer_adds_is_not_taken_for_one_of_ours(tmp_path):
    spanloom.write([doc(TEXT, *WANT)], path := tmp_path / "out.csv", language="zh")
    header, *rows = table(path)
    added = {"标准值": "甲", "来源": "电话", "概率": "高", "score": "低"}
    (record,) = spanloom.read(saved([[*header, *added], *([*row, *added.values()] for row in rows)], path))
    assert (record.spans, record.meta) == (doc(TEXT, *WANT).spans, added)


def test_rows_of_spans_read_without_their_notes(tmp_path):
    spanloom.write(THREE, path := tmp_path / "out.csv", language="zh")
    assert spanloom.read(saved([row[:-1] for row in table(path)], path)) == THREE


def test_a_stored_sheet_reads_by_its_notes_and_not_by_todays_wording(file):
    notes = '"{""headings"":{""label"":""类"",""span"":""词"",""start"":""始"",""end"":""终""}}"'
    (record,) = spanloom.read(file(f"文本,类,词,始,终,spanloom\n{TEXT},PER,岑望舒,0,3,{notes}\n", "old.csv"))
    assert (spans(record), record.meta) == (WANT[:1], {})


@pytest.mark.parametrize(("name", "encoding"), [("done.xlsx", None), ("done.csv", "gbk")])
def test_an_audit_is_corrected_and_merged(cli, tmp_path, name, encoding):
    spanloom.write([doc(TEXT, WANT[0]), *THREE[1:]], data := tmp_path / "data.jsonl")
    sheet = tmp_path / "suspects.csv"
    assert cli("audit", data, "--model", FORMAT_1, "-o", sheet, "--language", "zh").status == 0
    header, first, *rows = table(sheet)
    assert header[:3] == ["可疑度", "疑点", "文本"]
    assert first[1].startswith("漏标：无 → [青崖镇 LOC]（概率 ")
    first[header.index("LOC")] = "青崖镇"
    added = [{"文本": "闻澈到了", "PER": "闻澈"}.get(heading, "") for heading in header]
    done = saved([header, *rows, first, added], tmp_path / name, encoding)
    run = cli("merge", data, done, "-o", merged := tmp_path / "merged.jsonl")
    assert "1 changed, 2 confirmed, 1 added" in run.out
    assert spanloom.read(merged) == [*THREE, doc("闻澈到了", (0, 2, "PER"))]


def test_either_sheet_trains_the_same_model(tmp_path):
    for docs, name in zip(both(THREE * 3, tmp_path, "xlsx"), ("en", "zh"), strict=True):
        with pytest.warns(SpanloomWarning):  # of so little data
            spanloom.train(docs, output=tmp_path / name, preset="hmm")
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in ("en", "zh")}) == 1


def test_the_notes_of_a_selection_outlive_a_rewrite_in_english(tmp_path):
    picks = spanloom.select([TEXT], 1, path := tmp_path / "next.csv", language="zh")
    assert table(path)[0][:3] == ["推荐顺序", "标注价值", "文本"]
    spanloom.convert(path, again := tmp_path / "again.csv")
    (record,) = spanloom.read(again)
    assert (record.text, record.labelled) == (picks[0].text, False)
    assert list(record.meta) == ["spanloom_rank", "spanloom_worth"]


def test_a_copy_of_a_workbook_never_has_our_columns_in_two_languages(cli, tmp_path):
    own = saved([["text", "待复核"], [TEXT, "王"]], tmp_path / "own.xlsx")
    cli("tag", FORMAT_1, own, "-o", out := tmp_path / "zh.xlsx", "--wide", "--language", "zh")
    headings = {"zh": ["最低概率", "待复核 (spanloom)"], "en": ["lowest probability", "review"]}
    for language, added in headings.items():
        with pytest.warns(SpanloomWarning, match="another language") if language == "en" else nullcontext():
            again = tmp_path / "again.xlsx"
            spanloom.write(spanloom.read(out), again, wide=["LOC", "ORG", "PER"], language=language)
        header = [cell.value for cell in openpyxl.load_workbook(again).active[1]]
        assert header == ["text", "待复核", "LOC", "ORG", "PER", *added, "spanloom"]
        assert [(spans(each), each.meta) for each in spanloom.read(again)] == [(WANT, {"待复核": "王"})]


@pytest.mark.parametrize(
    "command",
    [
        "convert DATA -o OUT",
        "check DATA --fix -o OUT",
        "split DATA --ratio 2:1 --to csv -o FOLDER",
        "merge DATA DATA -o OUT",
        "tag MODEL DATA -o OUT",
        "tag MODEL DATA --wide -o FOLDER/",
        "select DATA -n 2 --model MODEL -o OUT",
        "drift MODEL DATA --sample 2 -o OUT",
    ],
)
def test_each_command_writes_in_the_language(cli, tmp_path, command):
    spanloom.write(THREE, data := tmp_path / "data.jsonl")
    (folder := tmp_path / "out").mkdir()
    paths = {"DATA": data, "MODEL": FORMAT_1, "OUT": folder / "a.csv", "FOLDER": folder, "FOLDER/": folder}
    arguments = [paths.get(word, word) for word in command.split()]
    run = cli(*arguments, "--language", "fr")
    assert (run.status, "unknown language 'fr'" in run.err, list(folder.glob("*.csv"))) == (1, True, [])
    assert cli(*arguments, "--language", "zh").status == 0
    header = table(next(folder.glob("*.csv")))[0]
    assert {name for name in header if name.isascii()} <= {"LOC", "ORG", "PER", "spanloom"}


def test_a_job_is_redone_only_for_a_change_of_language(tmp_path, file):
    inputs = file(TEXT, "in/a.txt")

    def skipped(**options):
        return spanloom.tag_files(FORMAT_1, inputs, tmp_path / "out", to="csv", **options).skipped

    assert [skipped(), skipped(writing={"language": "en"}), skipped(language="zh")] == [0, 1, 0]
    assert skipped(writing={"language": "zh"}) == 1
    with pytest.raises(SpanloomError, match="Choose from: en, zh"):
        skipped(language="zh-CN")
