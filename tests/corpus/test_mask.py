import json
import re
import zipfile
from dataclasses import replace
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.comments import Comment

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning, Word
from tests.helpers import AWKWARD, doc, spans


@pytest.fixture(scope="module")
def zh():
    return spanloom.load("zh")


@pytest.fixture(scope="module")
def mask(zh):
    return lambda texts, *output, **options: spanloom.mask(texts, *output, **{"model": zh} | options)


@pytest.fixture(scope="module")
def by_cue(tmp_path_factory):
    """It finds a name only after 叫, so that what is hidden elsewhere was spread there."""
    rules = tmp_path_factory.mktemp("rules") / "rules.toml"
    rules.write_text(
        "[dictionary]\nLOC = ['青崖镇']\n[patterns.name]\nregex = '叫(?P<PER>[^，。]{1,12})'", "utf-8"
    )
    return spanloom.train([], preset="rules", rules=rules)


def texts(docs):
    return [each.text for each in docs]


def test_the_default_hides_names_places_and_numbers_and_leaves_dates_and_amounts():
    text = "2024年3月5日，王小兰在杭州被骗12000000元，电话13800138000，邮箱wxl@example.org，车牌浙A3F289。"
    masked = "2024年3月5日，[人名1]在[地名1]被骗12000000元，电话[电话1]，邮箱[邮箱1]，车牌[车牌1]。"
    assert spanloom.mask(text) == masked


@pytest.mark.parametrize(
    "number",
    [
        *("138 0013 8000", "１３８００１３８０００", "138.0013.8000", "一三八零零一三八零零零", "8826153"),
        *("1 3 8 0 0 1 3 8 0 0 0", "11010519491231002X", "110105194912310021", "6222 0212 3456 7890 123"),
        *("6222021234567890123456", "00852-6134 7708", "3201061990****2035"),
        *(
            "138/0013/8000",
            "138,0013,8000",
            "１３８．００１３．８０００",
            "138\t0013\u200b8000",
            "壹叁捌零零壹叁捌零零零",
        ),
    ],
)
@pytest.mark.parametrize("before", ["", "订单号", "A", "1."])
def test_a_long_number_is_hidden_however_it_is_typed(mask, number, before):
    assert mask(f"他的{before}{number}，记一下", style="stars").endswith("*" * len(number) + "，记一下")


def test_an_account_is_hidden_and_a_number_before_a_unit_too(mask):
    assert mask("转给@今天也想睡_zz：13800138000元宵节见") == "转给@[人名1]：[号码1]元宵节见"


@pytest.mark.parametrize("tail", ["90号3栋2单元502室", " 3栋 2单元 501", "3-201", "8号A座15F-1502"])
def test_an_address_loses_its_house_number(mask, by_cue, tail):
    assert mask(f"她住在青崖镇{tail}，花了300元", model=by_cue) == "她住在[地名1]，花了300元"


def test_what_a_word_names_as_an_account_or_a_plate_is_hidden(mask, by_cue):
    assert mask("微信号：zs_8812，车牌号A12345", model=by_cue) == "微信号：[人名1]，车牌号[车牌1]"


def test_masking_again_changes_nothing(mask):
    once = mask("王小兰在杭州见了李大海，电话13800138000")
    assert mask(once) == once


def test_keys_classes_features_and_other_spans_meta_are_checked_too(mask):
    span = Span(4, 8, "school", meta={"联系人": "赵德柱", "tel": "13800138000"})
    meta = {"李建国": "早班", "contacts": {"13912345678": "手机"}, "answer": "accept", "id": "x"}
    given = Doc("王小兰来清华大学了", [span], meta, classes={"by": "周志刚"}, words=[Word(0, 3, ("wang",))])
    (masked,) = mask([given])
    assert not re.search("赵德柱|138|139|李建国|周志刚|wang", str(masked.to_dict()))
    assert (masked.meta["answer"], masked.meta["id"]) == ("accept", "x")


def test_a_users_own_list_is_hidden_whatever_its_label(mask, zh):
    assert mask("参与蓝鲸计划", model=zh.with_rules(dictionary={"项目": ["蓝鲸计划"]})) == "参与[项目1]"


def test_a_cells_date_is_hidden_on_request(mask):
    assert mask([Doc("", meta={"生日": date(1990, 3, 7)})], labels=["DATE"])[0].meta == {"生日": "[日期1]"}


def test_a_sheet_with_a_column_for_each_label_keeps_them(cli, tmp_path):
    spanloom.write(
        [doc("王小兰买了苹果", (0, 3, "PER"), (5, 7, "FOOD"))], tmp_path / "a.csv", wide=["FOOD", "PER"]
    )
    cli("mask", tmp_path / "a.csv", "-o", tmp_path / "b.csv")
    assert "\n[人名1]买了苹果,苹果,[人名1]," in (tmp_path / "b.csv").read_text("utf-8")


def test_a_name_has_one_placeholder_in_every_record_and_every_form(mask, by_cue):
    given = ["闻澈来了", "他叫闻澈，她叫Ann Li。", "聞澈、闻　澈和ＡＮＮ LI", "Ann Line"]
    wanted = ["[人名1]来了", "他叫[人名1]，她叫[人名2]。", "[人名1]、[人名1]和[人名2]", "Ann Line"]
    assert texts(mask(given, model=by_cue)) == wanted


def test_a_common_word_that_was_once_taken_for_a_name_is_hidden_only_in_that_record(mask, by_cue):
    masked = mask(["他叫高峰，高峰说的", *(f"第{n}个早高峰" for n in range(40))], model=by_cue)
    assert texts(masked[:2]) == ["他叫[人名1]，[人名1]说的", "第0个早高峰"]


def test_a_lower_threshold_hides_more_than_the_models_best_guess(mask, zh):
    text = "昨天春花秋月和石头都来过，还有小满、团团、阿黄跟那个什么大壮。"
    counts = [mask(text, style="stars", threshold=each).count("*") for each in (1, 0.05, 0.001)]
    assert counts[0] == sum(len(span.text) for span in zh.tag(text).spans if span.label in ("PER", "LOC"))
    assert counts[0] < counts[1] < counts[2]


def test_the_styles(mask, by_cue):
    given = ["他叫闻澈，住青崖镇，电话13800138000", "闻澈"]
    assert texts(mask(given, model=by_cue, style="stars")) == ["他叫**，住***，电话***********", "**"]
    first, second = texts(mask(given, model=by_cue, style="invented"))
    assert re.fullmatch(rf"他叫{second}，住\w\w镇，电话100\d{{8}}", first)
    assert not re.search(r"闻澈|青崖|\[", first)


def test_placeholders_of_an_earlier_run_are_not_given_again(mask, by_cue):
    assert mask("[人名1]叫闻澈", model=by_cue) == "[人名1]叫[人名2]"


def test_labels_choose_what_is_hidden(mask):
    text = "王小兰3月5日到北京大学，电话13800138000"
    assert mask(text, labels=["org", "日期"]) == "王小兰[日期1]到[机构1]，电话13800138000"
    with pytest.raises(SpanloomError, match="unknown label 'PRE'"):
        mask(text, labels=["PRE"])


def test_a_model_with_other_labels_has_them_all_hidden_and_the_numbers_too(mask):
    model = spanloom.train([], preset="rules", dictionary={"报警人": ["闻澈"]})
    with pytest.warns(SpanloomWarning, match="all its labels are hidden: 报警人"):
        assert mask("闻澈13800138000", model=model) == "[报警人1][电话1]"


def test_labelled_spans_move_and_a_label_for_names_is_hidden_where_the_model_missed(mask, by_cue):
    docs = [
        doc("他叫闻澈，在青崖镇小学", (2, 4, "name"), (6, 11, "school"), (0, 1, "pronoun")),
        doc("她叫岑望舒", (2, 5, "name")),
        Doc("慕砚到了", [Span(0, 2, "name", meta={"kb": "Q7"})], words=[Word(0, 1), Word(1, 2), Word(2, 4)]),
    ]
    first, _, last = mask(docs, model=by_cue)
    assert spans(first) == [
        (0, 1, "pronoun", "他"),
        (2, 7, "name", "[人名1]"),
        (9, 16, "school", "[地名1]小学"),
    ]
    assert last == Doc("[人名3]到了", [Span(0, 5, "name")], words=[Word(0, 5), Word(5, 7)])


@given(
    st.lists(st.sampled_from(["叫闻澈，", "闻澈", "青崖镇", "13800138000", "😀", " "]), min_size=1), st.data()
)
def test_any_span_survives_and_no_original_does(mask, by_cue, parts, data):
    text = "叫闻澈，" + "".join(parts)
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    (starred,) = mask([doc(text, (start, end, "X"))], model=by_cue, style="stars")
    (masked,) = mask([doc(text, (start, end, "X"))], model=by_cue)
    assert [span.key for span in starred.spans] == [(start, end, "X")]
    assert re.sub(r"\[\w+]", "", masked.spans[0].text) == starred.spans[0].text.replace("*", "")
    assert not re.search("闻澈|青崖镇|13800", masked.text)


def test_awkward_characters_and_long_texts_keep_their_places(mask):
    docs = [*AWKWARD, Doc(""), Doc("今天天气很好。" * 300 + "\n\n😀王小兰说好")]
    masked = mask(docs, style="stars")
    assert [len(each.text) for each in masked] == [len(each.text) for each in docs]
    assert masked[-1].text == docs[-1].text.replace("王小兰", "***")


def test_nothing_survives_in_meta(mask, by_cue):
    meta = {"id": 7, "who": {"闻澈": ["见闻澈"]}, "tel": 13800138000, "tokens": list("叫闻澈"), "raw": b"x"}
    with pytest.warns(SpanloomWarning) as caught:
        (masked,) = mask([Doc("叫闻澈", meta=meta, classes={"by": "闻澈"})], model=by_cue)
    assert masked.meta == {"id": 7, "who": {"[人名1]": ["见[人名1]"]}, "tel": "[电话1]", "raw": b"x"}
    assert masked.classes == {"by": "[人名1]"}
    assert re.search("not checked.*'raw'.*left out 'tokens'", str([str(each.message) for each in caught]))


def test_an_unchecked_column_is_named_and_loses_only_the_names_found_elsewhere(mask, by_cue):
    with pytest.warns(SpanloomWarning, match="not checked.*'单号'"):
        (masked,) = mask([Doc("叫闻澈", meta={"单号": "闻澈20240301001"})], model=by_cue, unchecked=["单号"])
    assert masked.meta == {"单号": "[人名1]20240301001"}


def test_a_column_of_names_is_hidden_whole(mask, by_cue):
    names = ["青崖镇", "青崖镇 ", " 青崖镇", "雾里", "无"]
    masked = mask([Doc("", meta={"住址": name}) for name in names], model=by_cue)
    assert [each.meta["住址"].strip() for each in masked] == [*["[地名1]"] * 3, "[地名2]", "无"]


def test_a_workbook_keeps_its_table_and_nothing_else(cli, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["接警记录 制表人：王小兰"])
    sheet.append(["序号", "日期", "报警人", "电话", "描述", "金额"])
    sheet.append([1, date(2024, 3, 5), "李大海", 13800138000, "李大海报称被骗300元", 300.5])
    sheet.append([2, date(2024, 3, 6), "张建国", None, "事主丢了手表", None])
    sheet["E3"].comment = Comment("李大海是老住户", "王小兰")
    book.create_sheet("花名册").append(["李大海"])
    book.properties.creator = "王小兰"
    book.save(source := tmp_path / "in.xlsx")
    result = cli("mask", source, "--text-column", "描述", "-o", output := tmp_path / "out.xlsx")
    assert result.err.count("warning") == 1
    assert "花名册" in result.err
    title, header, first, second = openpyxl.load_workbook(output).active.values
    assert (title[0], header) == (
        "接警记录 制表人：[人名2]",
        ("序号", "日期", "报警人", "电话", "描述", "金额"),
    )
    assert first[2:] == ("[人名1]", "[电话1]", "[人名1]报称被骗300元", 300.5)
    assert (second[0], second[1].date(), *second[2:]) == (
        2,
        date(2024, 3, 6),
        "[人名3]",
        None,
        "事主丢了手表",
        None,
    )
    with zipfile.ZipFile(output) as archive:
        assert not re.search(
            "王小兰|李大海|13800", "".join(archive.read(n).decode() for n in archive.namelist())
        )


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.txt", "conll"), ("a.json", "cluener"), ("a.xlsx", "xlsx"), ("a.jsonl", "doccano")],
)
def test_labelled_files_come_back_in_their_own_format(cli, tmp_path, name, format):
    spanloom.write([doc("王小兰买了苹果", (0, 3, "PER"), (5, 7, "FOOD"))] * 3, tmp_path / name, format)
    assert cli("mask", tmp_path / name, "-o", output := tmp_path / f"masked-{name}").status == 0
    assert spans(spanloom.read(output)[0]) == [(0, 5, "PER", "[人名1]"), (7, 9, "FOOD", "苹果")]
    assert spanloom.read(output)[0].source.format == spanloom.read(tmp_path / name)[0].source.format


def test_a_folder_is_mirrored_with_its_names_masked(cli, file, tmp_path):
    file("王小兰来了\r\n\r\n李大海没来\r\n".encode("gbk"), "in/三月/王小兰.txt")
    file(json.dumps({"text": "李大海说好"}), "in/13800138000.jsonl")
    assert cli("mask", tmp_path / "in", "-o", f"{tmp_path}/out/").status == 0
    assert (tmp_path / "out/三月/[人名2].txt").read_text("utf-8") == "[人名2]来了\n\n[人名1]没来\n"
    assert texts(spanloom.read(tmp_path / "out/[电话1].jsonl")) == ["[人名1]说好"]


def test_the_input_is_never_replaced_and_the_report_never_goes_with_the_output(cli, file, tmp_path):
    source = file("王小兰来了\n")
    assert "overwrite the input" in cli("mask", source, "-o", source).err
    assert "apart" in cli("mask", source, "-o", f"{tmp_path}/out/", "--report", tmp_path / "out/r.html").err
    assert source.read_text("utf-8") == "王小兰来了\n"


def test_the_page_shows_stand_ins_and_near_misses(mask, tmp_path):
    text = "<b>王小兰</b>说，昨天春花秋月和石头都来过，还有小满、团团、阿黄跟那个什么大壮。"
    mask(text, threshold=0.9, report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert re.search(r'&lt;b&gt;<mark[^>]*data-value="\[人名1]"[^>]*>王小兰', page)
    assert re.search('<mark[^>]*class="doubtful"', page)


def test_the_network_reads_each_text_once(mask):
    tagger, read = spanloom.load("zh"), []
    scorer = tagger.decoder.scorer

    def counting(ids, lengths):
        read.extend(lengths.tolist())
        return scorer(ids, lengths)

    tagger.decoder = replace(tagger.decoder, scorer=counting)
    assert texts(mask(["王小兰住在杭州", "好"], model=tagger)) == ["[人名1]住在[地名1]", "好"]
    assert sorted(read) == [1, 7]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet", "out/"])
def test_a_sheet_with_no_rows_keeps_its_columns(cli, file, tmp_path, output):
    path = file("编号,内容,王小兰的意见\n", "in.csv")
    cli("mask", path, "--text-column", "内容", "-o", f"{tmp_path}/{output}", "--report", tmp_path / "r.html")
    written, headings = tmp_path / output, ("编号", "内容", "[人名1]的意见")
    if output == "out.xlsx":
        assert list(openpyxl.load_workbook(written).active.values) == [headings]
    elif output == "out.parquet":
        table = pytest.importorskip("pyarrow.parquet").read_table(written)
        assert (table.column_names, len(table)) == (["编号", "[人名1]的意见", "text"], 0)
    else:
        written = written / "in.csv" if written.is_dir() else written
        assert written.read_text("utf-8-sig") == ",".join(headings) + "\n"


@pytest.mark.parametrize("command", [["mask"], ["convert"], ["tag", "zh"], ["tag", "zh", "--wide"]])
def test_a_header_alone_is_written_as_a_header_and_never_as_a_record(cli, file, tmp_path, command):
    path = file("编号,text,备注\n", "in.csv")
    cli(*command, path, "-o", tmp_path / "out.csv")
    (header,) = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert header.split(",")[:3] == ["编号", "text", "备注"]
    cli(*command[:2], path, "-o", tmp_path / "out.jsonl")
    assert spanloom.read(path) == []
    assert (tmp_path / "out.jsonl").read_text("utf-8") == ""


@pytest.mark.parametrize("rows", [3, 0])
@pytest.mark.parametrize("labels", ["PER,PHONE", "PER,PHONE,DATE"])
def test_parquet_keeps_its_columns_and_a_partly_hidden_one_becomes_text(cli, tmp_path, rows, labels):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "n": pa.array([1, 2, 3], pa.int32()),
        "内容": ["王小兰来了", "好", "行"],
        "tel": [13800138000, 5, None],
        "with": [["王小兰"], [], None],
        "sum": [Decimal("1.5")] * 3,
        "none": pa.array([None] * 3, pa.int8()),
        "pairs": pa.array([[("a", 1)]] * 3, pa.map_(pa.string(), pa.int8())),
    }
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(pa.table(columns).slice(0, rows), source)
    cli("mask", source, "--text-column", "内容", "--labels", labels, "-o", output)
    hidden = {
        "内容": ["[人名1]来了", "好", "行"],
        "tel": ["[电话1]", "5", None],
        "with": [["[人名1]"], [], None],
    }
    assert pq.read_table(output) == (pa.table(columns | hidden) if rows else pq.read_table(source))


def test_a_partly_hidden_column_of_labelled_records_stays_a_column_of_parquet(mask, tmp_path):
    pq = pytest.importorskip("pyarrow.parquet")
    docs = [Doc("好", [Span(0, 1, "A")], {"tel": tel}) for tel in (5, 13800138000)]
    mask(docs, tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (table["tel"], table["spanloom_json"]) == (["5", "[电话1]"], [None, None])
    assert [each.spans for each in spanloom.read(tmp_path / "out.parquet")] == [each.spans for each in docs]
