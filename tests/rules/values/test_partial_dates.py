"""Dates that are counted from a reference, and the fields of times, ranges, months and currencies."""

import re
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning

WEDNESDAY = date(2024, 3, 13)


def marked(text, **meta):
    """A record whose spans stand in brackets."""
    places = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(re.finditer(r"\[.*?]", text))]
    return Doc(re.sub(r"[][]", "", text), [Span(*place, "X") for place in places], meta)


def fields(text, kind="date", reference=WEDNESDAY):
    """Of the last span."""
    (doc,) = spanloom.normalize([marked(text)], {"X": kind}, reference)
    return {key: value for key, value in doc.spans[-1].meta.items() if value is not None}


DAYS = {
    "2024-03-05": "3月5日 3.5 3/5 03-05 三月五号 ３月５號 3月5 3.5号 5号 本月五日 上周二 8天前 24年3月5日",
    "2024-03-08": "上周五 上个星期五 上禮拜五 上週五 周五 礼拜五晚上 五天前 上周周五 3月8日（周五）",
    "2024-03-10": "本月十日 上周日 星期天 大前天 这个月10号",
    "2024-03-11": "禮拜一 本周一 这周一 前天 前晚 两天前",
    "2024-03-12": "昨儿 3月12曰 0312 昨天一早 昨天 昨天下午 昨日 昨晚 昨夜",
    "2024-03-13": "今年3月13日 今天 今早 今日上午 3月13日 周三",
    "2024-03-14": "明天 明早",
    "2024-03-18": "下周一 5天后",
    "2024-02-29": "2月29日 上月29日 上个月29号 29号",
    "2024-02-26": "上上周一",
    "2023-03-14": "3月14日 去年3月14号 去年的3月14日",
    "2023-12-30": "12-30 12/30 12.30 十二月三十",
    "2024-02-09": "除夕 大年三十晚上 腊月三十 除夕夜",
    "2024-02-16": "正月初七 大年初七 农历正月初七",
    "2024-01-01": "元旦那天 元旦晚上",
    "2023-09-29": "中秋那天 中秋節當天",
    "2023-04-05": "清明节当天",
    "1998-01-05": "98年元月5日",
}


@pytest.mark.parametrize(("text", "want"), [(text, day) for day, all in DAYS.items() for text in all.split()])
def test_a_partial_date_has_a_value_only_with_a_reference(text, want):
    assert fields(f"我[{text}]去了南京") == {"value": want}
    assert fields(f"我[{text}]去了南京", reference=None) == {}


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("去年[3月5日]", "2023-03-05"),
        ("2018年[3月5日]", "2018-03-05"),
        ("上个月[5号]", "2024-02-05"),
        ("订了[3月5日]的机票", "2024-03-05"),
        ("[3月5]武汉到宜昌", "2024-03-05"),
        ("1月[5日]", "2024-01-05"),
        ("[1月5日]入住，[7号]退房", "2024-01-07"),
        ("[1月31日]入住，[次日]退房", "2024-02-01"),
        ("[1月5日]去，[当晚]回", "2024-01-05"),
        ("[1月5日]住院，[3天后]出院", "2024-01-08"),
        ("[2018年1月5日]报案，[同年4月2日]抓获", "2018-04-02"),
        ("[上上周三]去，[周五]回", "2024-03-01"),
        ("[今天]报销，[周五]去的", "2024-03-08"),
        ("[12月30日]去，[1月2日]回", "2024-01-02"),
        ("[3月5日]至3月7日", "2024-03-05"),
        ("3月5日至[3月7日]", "2024-03-07"),
        ("闻澈，[1985年6月1日]出生，[3月5日]报案", "2024-03-05"),
    ],
)
def test_the_text_can_settle_a_date(text, want):
    assert fields(text) == {"value": want}


@pytest.mark.parametrize(
    "text",
    [
        *[
            "[2月30日]",
            "[13.5]",
            "[3-5]",
            "[前几天]",
            "[月初]",
            "[两周前]",
            "[两三天前]",
            "[5日前]",
            "[次日]",
        ],
        *[
            "[前日]",
            "[3月5日（周一）]",
            "[3月5日]左右",
            "农历[三月五号]",
            "[3.5]万元",
            "[3.5]公里",
            "[5号]楼",
        ],
        *["每[周五]", "每月[5号]", "上[周五]", "大[前天]", "1[5天前]", "3-[5天前]", "[周一]到五", "[3月]5日"],
        *["[3月]底", "[3月5日]至7日", "[3日]内", "生于[3月5日]", "预计[3月20日]返回", "将于[周五]出发"],
        "[2018年3月5日]入住，[3月7日]离店",
        *["预订[3月20日]的机票", "[3月5]张票", "[上周]五", "[10-12日]"],
        "2018年的事了，[3月7日]去的",
        "[3月12日]至[3月15日]",
        "1月去的，[5号]回来",
        "[1月30日]去，[2号]回",
        "[3月1日]去，3月4日回，[次日]报销",
        "民国[98年3月5日]",
        *["[国庆节]", "[春节期间]", "去年[中秋那天]", "[八月初八]"],
        *["住宿[5日]", "共[3日]", "出发[5天前]订票", "[3月20日]前付清", "[3月20日]到期", "[昨晚1点]"],
        *["2023年6月8日王某报警称，[昨晚10点]被盗", "[3月5日]报案称[5天前]被盗"],
    ],
)
def test_a_date_in_doubt_has_no_field(text):
    assert fields(text) == {}


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("[昨天下午3点半]", {"value": "2024-03-12", "time": "15:30"}),
        ("[昨晚八点零五分]", {"value": "2024-03-12", "time": "20:05"}),
        ("[2018-09-15 08:30:20]", {"value": "2018-09-15", "time": "08:30:20"}),
        ("[3月5日3时10分]", {"value": "2024-03-05", "time": "03:10"}),
        ("[3月5日3点]", {"value": "2024-03-05"}),
        ("[3月5日15时许]", {"value": "2024-03-05"}),
        ("[3月5日15时]30分", {"value": "2024-03-05"}),
        ("[3月5日9时至11时]", {"value": "2024-03-05"}),
        ("[下午两点]", {"time": "14:00"}),
        ("[2018年9月]", {"month": "2018-09"}),
        ("[2018.9]", {"month": "2018-09"}),
        ("[12月份]", {"month": "2023-12"}),
        ("[上个月]", {"month": "2024-02"}),
        ("[上周末]", {"from": "2024-03-09", "to": "2024-03-10"}),
        ("[上周]", {"from": "2024-03-04", "to": "2024-03-10"}),
        ("[3月5-7日]", {"from": "2024-03-05", "to": "2024-03-07"}),
        ("[3.12~3.15]", {"from": "2024-03-12", "to": "2024-03-15"}),
        ("[12月30日至1月2日]", {"from": "2023-12-30", "to": "2024-01-02"}),
        ("[上周一到周三]", {"from": "2024-03-04", "to": "2024-03-06"}),
        ("[2018-09-15-2018-09-17]", {"from": "2018-09-15", "to": "2018-09-17"}),
        ("[3月7日-5日]", {}),
    ],
)
def test_times_months_and_ranges_have_fields_of_their_own(text, want):
    assert fields(text) == want


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("[14:30]", {"value": "14:30"}),
        ("[中午1点一刻]", {"value": "13:15"}),
        ("[3:30 pm]", {"value": "15:30"}),
        ("晚上[10:30]", {"value": "22:30"}),
        ("[昨天上午十点]", {"value": "10:00"}),
        ("[下午2点到4点]", {"from": "14:00", "to": "16:00"}),
        *[
            (text, {})
            for text in ("[3点]", "[3:30]", "[晚上12点]", "[25:00]", "[14点]半", "约[14时]", "1[4时]")
        ],
        ("晚上吃完饭，[10:30]走的", {}),
    ],
)
def test_times(text, want):
    assert fields(text, "time") == want


@pytest.mark.parametrize(
    ("text", "want"),
    [
        *[(f"[{t}]", {"amount": 200, "currency": "USD"}) for t in ("200美元", "两百美金", "USD 200", "$200")],
        ("[€1,234.50]", {"amount": 1234.5, "currency": "EUR"}),
        ("[港幣3000元]", {"amount": 3000, "currency": "HKD"}),
        ("[1.5万日元]", {"amount": 15000, "currency": "JPY"}),
        ("[1.5w]", {"value": 15000}),
        ("[800-1000元]", {"from": 800, "to": 1000}),
        ("[3~5万元]", {"from": 30000, "to": 50000}),
        ("[8000到1.2万]", {"from": 8000, "to": 12000}),
        ("[100至200美元]不等", {"from": 100, "to": 200, "currency": "USD"}),
        *[(text, {}) for text in ("在香港花了[$200]", "1,[200美元]", "约[200美元]", "[200比索]", "[50¢]")],
        *[(text, {}) for text in ("[200港币美元]", "美金[800-1000元]", "[1000-800元]", "[200美元]以上")],
    ],
)
def test_currencies_and_ranges_have_no_value_in_yuan(text, want):
    assert fields(text, "money") == want


@given(st.dates(date(1990, 1, 1), date(2100, 1, 1)), st.integers(0, 364))
def test_any_day_of_the_last_year_is_found_from_its_month_and_day(reference, ago):
    day = reference - timedelta(ago)
    assert fields(f"[{day.month}月{day.day}日]", reference=reference) == {"value": day.isoformat()}


@pytest.mark.parametrize(
    "cell",
    [
        WEDNESDAY,
        datetime(2024, 3, 13, 9),
        "2024/3/13",
        "2024年3月13日 9:05",
        20240313,
        "2024-03-13T09:00:00.5Z",
    ],
)
def test_a_reference_may_be_a_key_of_meta(cell):
    docs = spanloom.normalize([marked("[昨天]"), marked("[昨天]", 日期=cell)], {"X": "date"}, "日期")
    assert [doc.spans[0].meta["value"] for doc in docs] == [None, "2024-03-12"]


def test_a_reference_that_is_missing_or_unreadable_is_named():
    docs = [marked("[昨天]", 日期="待定"), marked("[昨天]", 日期=None)]
    with pytest.raises(SpanloomError, match=r"no column or key '提交日期'.*'日期'"):
        list(spanloom.normalize(docs, {"X": "date"}, "提交日期"))
    with pytest.warns(SpanloomWarning, match="in 1 record, .*'待定' at record 1"):
        assert [d.spans[0].meta for d in spanloom.normalize(docs, {"X": "date"}, "日期")] == [
            {"value": None}
        ] * 2


def test_normalizing_again_leaves_no_stale_field():
    once = spanloom.normalize([marked("[上个月]")], {"X": "date"}, WEDNESDAY)
    assert next(spanloom.normalize(once, {"X": "date"})).spans[0].meta == {"value": None}


@pytest.mark.parametrize("wide", [None, ["X"]])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_fields_come_back_from_a_sheet(tmp_path, suffix, wide):
    texts = "[200美元]和[300元]", "[800-1000元]", "[5元]"
    docs = list(spanloom.normalize([marked(text, currency="own") for text in texts], {"X": "money"}))
    spanloom.write(docs, path := tmp_path / f"values.{suffix}", wide=wide)
    for written, read in zip(docs, spanloom.read(path), strict=True):
        assert (read.spans, read.meta) == (written.spans, written.meta)
