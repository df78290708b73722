import csv
import zipfile
from dataclasses import replace
from datetime import date

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning
from spanloom.formats.sheets.workbooks import xlsx
from tests.helpers import TEXT, WANT, doc, spans

pytestmark = pytest.mark.filterwarnings("error::spanloom.SpanloomWarning")

CLEAN = f"部门,事由,PER,LOC\n财务,{TEXT},岑望舒,青崖镇\n人事,无事,,\n"
OPTIONS = {"text_column": "事由", "label_columns": ["PER", "LOC"]}


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write


def rewrite_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        *(CLEAN.replace(",", other) for other in ("\t", ";", "|", ", ")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        f"```csv\n{CLEAN}```\n",
        "报销单，2024\n\n" + CLEAN,
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("事由", " 事 由 ").replace("PER", "per"),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
def test_however_a_sheet_was_saved(file, content, name):
    first, second = spanloom.read(file(content, name), **OPTIONS)
    assert (first.text, spans(first), first.meta["部门"]) == (TEXT, WANT, "财务")
    assert (second.text, second.spans, second.covers) == ("无事", (), ("PER", "LOC"))


def test_label_columns_are_recognised_aloud(file):
    with pytest.warns(SpanloomWarning, match="columns PER, LOC for labels.*but not 部门"):
        first, _ = spanloom.read(file(CLEAN, "data.csv"), text_column="事由")
    assert spans(first) == WANT


def test_a_sheet_of_ordinary_columns_is_unlabelled(file):
    (record,) = spanloom.read(file("id,text,weight,,id\n1,第1天,70,x,007\n", "data.csv"))
    assert not record.labelled
    assert record.meta == {"id": "1", "weight (column 3)": "70", "(column 4)": "x", "id (column 5)": "007"}


def test_one_column_may_have_bare_commas(file):
    docs = spanloom.read(file('text\na, b\n"c,\nd"\ne\n', "data.csv"))
    assert [(record.text, record.source.line) for record in docs] == [("a, b", 2), ("c,\nd", 3), ("e", 5)]


@pytest.mark.parametrize("name", ["data.tsv", "data.csv"])
def test_tokens_and_tags_are_not_a_sheet(file, name):
    (record,) = spanloom.read(file("岑\tB-PER\n舒\tI-PER\n到\tO\n", name))
    assert spans(record) == [(0, 2, "PER", "岑舒")]


def test_prose_is_not_a_sheet(file):
    assert [record.text for record in spanloom.read(file("Text, I said\nWell\n"))] == ["Text, I said", "Well"]


def test_a_regular_table_is_a_sheet_under_any_name(file):
    assert [record.text for record in spanloom.read(file("id\ttext\n1\t甲\n"))] == ["甲"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("汇总\n\n部门,缘由\n财务,甲，乙，丙\n人事,无\n", "line 3: no column .* are '部门', '缘由'"),
        ("缘由\n甲，乙，丙\n无事\n", "line 1: no column .* are '缘由'"),
        ("部门,缘由\n财务,无事\n", "line 1: no column is headed '事由'; the headings are '部门', '缘由'"),
        ("事由,事由\n甲,乙\n", "columns 1, 2 are all headed"),
        ("事由,PER\n甲,\n", "no column is headed with the label 'LOC'"),
        (CLEAN + "财务,甲,乙,,丙\n", "line 4: the row has 5 cells and the header 4"),
        (CLEAN + '财务,"甲,,\n财务,乙,,\n', "line 4: a cell's quotation marks do not pair up"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "has a password"),
        (b"PK\x03\x04 and no more", "is damaged"),
    ],
)
def test_mistakes_are_named(file, content, message):
    with pytest.raises(SpanloomError, match=message):
        spanloom.read(file(content, "data.csv"), **OPTIONS)


def test_a_row_for_each_span_in_any_order(file):
    rows = f"text,label,start,end\n{TEXT},LOC,4,7\n无事,,,\n{TEXT},PER,0,3.0\n"
    assert list(map(spans, spanloom.read(file(rows, "data.csv")))) == [WANT, []]
    with pytest.raises(SpanloomError, match=r"line 5: .*end 9 is beyond"):
        spanloom.read(file(rows + f"{TEXT},PER,0,9\n", "data.csv"))


def test_choosing_a_sheet(workbook):
    path = workbook(说明=[["请填写"]], 一月=[["text"], ["甲"]])
    assert spanloom.read(path)[0].text == "甲"
    path = workbook(一月=[["text"], ["甲"]], 二月=[["text"], ["乙"]])
    assert spanloom.read(path, sheet="二月")[0].text == "乙"
    with pytest.raises(SpanloomError, match=r"一月, 二月 all have the text column.*--sheet"):
        spanloom.read(path)
    with pytest.raises(SpanloomError, match="unknown sheet 'March'"):
        spanloom.read(path, sheet="March")


def test_values_that_the_spreadsheet_took_for_dates_and_numbers(workbook):
    path = workbook(a=[["text", "日期", "金额"], ["2018年9月15日付300元", date(2018, 9, 15), 300]])
    (record,) = spanloom.read(path, label_columns=["日期", "金额"])
    assert [span.text for span in record.spans] == ["2018年9月15日", "300"]


def test_a_formula_gives_its_result_or_a_warning(workbook):
    path = workbook(a=[["text", "sum"], ["甲", 1], ["乙", "=1+1"], ["丙", "=2+2"]])
    rewrite_sheet(path, b"<f>2+2</f><v />", b"<f>2+2</f><v>4</v>")
    with pytest.warns(SpanloomWarning, match="1 uncalculated formula, at line 3"):
        assert [record.meta["sum"] for record in spanloom.read(path)] == [1, "=1+1", 4]


def test_a_workbook_that_understates_its_size(workbook):
    path = workbook(a=[["text"], ["甲"], ["乙"]])
    rewrite_sheet(path, b'ref="A1:A3"', b'ref="A1:A1"')
    assert len(spanloom.read(path)) == 2


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CELLS"])
def test_a_workbook_past_a_limit(workbook, monkeypatch, limit):
    monkeypatch.setattr(xlsx, limit, 2)
    with pytest.raises(SpanloomError, match="limit"):
        spanloom.read(workbook(a=[["text"], ["甲"], ["乙"]]))


@st.composite
def records(draw):
    pieces = st.sampled_from([*"甲乙a1 ,;；|\"'=+-@\t\r\n\x0b😀", "_x000D_", "#N/A", "<r>"])
    text = "".join(draw(st.lists(pieces, max_size=10)))
    solid = [at for at, character in enumerate(text) if not character.isspace()]
    ends = st.lists(st.sampled_from(solid), min_size=2, max_size=2).map(sorted)
    found = (
        draw(st.lists(st.tuples(ends, st.sampled_from(["X", "=Y", "label"])), max_size=3)) if solid else []
    )
    extras = {"covers": ["X"], "classes": {"intent": "=Q"}, "weight": 2}
    chosen = draw(st.sets(st.sampled_from(sorted(extras))))
    keys = {(first, last + 1, label) for (first, last), label in found}
    return doc(
        text, *keys, meta={"X": draw(pieces), "Start": "Review"}, **{name: extras[name] for name in chosen}
    )


@pytest.mark.parametrize("wide", [None, ["X", "=Y", "label"]])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@settings(max_examples=30)
@given(docs=st.lists(records(), max_size=3))
def test_round_trip(tmp_path_factory, suffix, wide, docs):
    path = tmp_path_factory.getbasetemp() / f"round-trip.{suffix}"
    spanloom.write(docs, path, wide=wide)
    assert spanloom.read(path) == [replace(each, covers=each.covers or wide) for each in docs]


@pytest.mark.parametrize("wide", [None, ["=X"]])
def test_no_cell_is_a_formula(tmp_path, wide):
    texts = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1"]
    docs = [doc(text, (len(text) - 2, len(text), "=X"), meta={"=key": text, "n": -5}) for text in texts]
    for name in ("out.csv", "out.xlsx"):
        spanloom.write(docs, tmp_path / name, wide=wide)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))} == {"-5"}
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {cell.data_type for row in sheet for cell in row if cell.value is not None} == {"s", "n"}
    assert [row[0].value for row in sheet] == ["=key", *texts]


@pytest.mark.parametrize(
    ("record", "name", "wide", "lost"),
    [
        (Doc("啊" * 40_000), "out.xlsx", None, "longer than 32,767"),
        (Doc("\ud83d"), "out.csv", None, "lone surrogate"),
        (doc(TEXT, *WANT), "out.csv", ["PER"], "the spans of 'LOC'"),
    ],
)
def test_what_a_sheet_cannot_hold(tmp_path, record, name, wide, lost):
    with pytest.raises(SpanloomError, match=f"record 1: .*{lost}"):
        spanloom.write([record], tmp_path / name, wide=wide)
    assert not list(tmp_path.iterdir())
    with pytest.warns(SpanloomWarning, match=lost):
        spanloom.write([record], tmp_path / name, wide=wide, lossy=True)


def found_by(source, start, end, label):
    return Span(start, end, label, score=0.9, meta={"spanloom": {"source": source}})


TAGGED = Doc(
    TEXT,
    [found_by("model", 0, 3, "PER"), found_by("rule:towns", 4, 7, "LOC")],
    {"source": "邮件"},
    classes={
        "intent": "青崖镇",
        "label": "出行",
    },  # a class may quote the text, or be named as our columns are
)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize("wide", [None, ["PER", "LOC"]])
def test_classes_and_sources_read_back(tmp_path, name, wide):
    spanloom.write([TAGGED, doc("无事")], tmp_path / name, wide=wide)
    first, second = spanloom.read(tmp_path / name)
    assert (spans(first), first.classes, first.meta) == (WANT, TAGGED.classes, TAGGED.meta)
    assert second.classes == {}
    assert wide or first.spans == TAGGED.spans


def test_a_class_is_corrected_in_any_of_its_rows(tmp_path):
    path = tmp_path / "out.xlsx"
    spanloom.write([TAGGED], path)
    book = openpyxl.load_workbook(path)
    assert [cell.value for cell in book.active["C"]] == ["intent", "青崖镇", "青崖镇"]
    assert [cell.value for cell in book.active["J"]] == ["source (spanloom)", "model", "rule:towns"]
    book.active["C3"] = "Travel"
    book.save(path)
    assert spanloom.read(path)[0].classes == {"intent": "Travel", "label": "出行"}
    book.active["C2"] = "Play"
    book.save(path)
    with pytest.raises(SpanloomError, match=r"line 2: .*its intent as 'Play', 'Travel'"):
        spanloom.read(path)
