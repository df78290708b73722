"""The pages as a reader meets them, in Chromium. Skipped where there is none."""

from dataclasses import replace
from itertools import combinations

import pytest

import spanloom
from spanloom.review.audit.suspects import Doubt, LabelQuality, ranked
from spanloom.review.audit.view import write_audit
from tests.helpers import TEXT, WANT, doc

pytestmark = pytest.mark.slow

MARKUP, LABEL = "😀<b>&amp;</script><img src=x>  𠮷\n{{ 1 }}", '人名"><i>$x^$'


@pytest.fixture
def opened(browser, tmp_path):
    """Open the page that `write` writes. It must fetch nothing and raise no complaint."""
    path, page = tmp_path / "page.html", browser.new_page(offline=True)
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))

    def open_(write):
        write(path)
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert events == [path.as_uri()]


def report(gold, predicted, **options):
    return lambda path: spanloom.evaluate(gold, predicted, report=path, **options)


def shown(page, kind=None, label=None):
    """The numbers of the records that can be seen once these filters are set."""
    for name, choice in ("kind", kind), ("label", label):
        if choice:
            page.select_option(f"[name={name}]", label=choice)
    return [int(heading.split()[-1]) for heading in page.locator("article:visible h3").all_inner_texts()]


def test_the_report_has_its_scores_and_every_plot(opened, tiny):
    page = opened(report([doc(TEXT, WANT[0])], [tiny.tag(TEXT)], model=tiny))
    assert page.locator(".headline strong").all_inner_texts() == ["66.7", "50.0", "100.0"]
    assert page.locator("figure:has(svg:visible) h3").all_inner_texts() == [
        "Scores by label",
        "Confusion",
        "Training and dev loss",
        "Reliability",
        "Precision against recall",
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_filters_by_kind_label_and_text(opened):
    gold = [doc(TEXT, *WANT)] * 4 + [doc("闻澈到了", (0, 2, "PER"))]
    predicted = [
        gold[0],
        doc(TEXT, WANT[0]),
        doc(TEXT, (4, 6, "LOC")),
        doc(TEXT, (0, 3, "ORG"), WANT[1]),
        gold[4],
    ]
    page = opened(report(gold, predicted))
    assert shown(page) == [2, 3, 4]
    assert shown(page, "missed") == [2, 3]
    assert shown(page, "missed", "LOC") == [2]  # the third has a miss and a LOC error, but no missed LOC
    assert shown(page, "wrong boundary") == [3]
    assert shown(page, "any error", "ORG") == [4]
    assert shown(page, "no error", "all") == [1, 5]
    page.fill("[name=text]", "闻澈")
    assert shown(page, "all records") == [5]
    assert page.inner_text("output") == "1 of 5 records"
    page.fill("[name=text]", "")
    shown(page, "missed")
    assert page.inner_text("output") == "2 errors in 2 of 5 records"


def test_markup_in_texts_and_labels_stays_text(opened):
    gold = doc(MARKUP, (1, 9, LABEL), (4, 20, "地点"))
    page = opened(report([gold], [doc(MARKUP, (0, 3, LABEL))]))
    assert page.locator("article .text").all_inner_texts() == [MARKUP, MARKUP]
    assert page.get_attribute(".predicted mark", "data-name") == LABEL
    assert {LABEL, "地点"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("article img, article script").count() == 0
    assert shown(page, label=LABEL) == [1]


def test_a_nested_span_is_drawn_inside_its_parent(opened):
    record = doc("青崖镇医院\0\ud83d", (0, 3, "LOC"), (0, 5, "ORG"))
    page = opened(lambda path: spanloom.write([record], path))
    assert page.inner_text(".text") == "青崖镇医院\ufffd\ufffd"
    outer, inner = (page.locator(f".text [data-name={name}]").bounding_box() for name in ("ORG", "LOC"))
    for edge, size in ("x", "width"), ("y", "height"):
        assert outer[edge] < inner[edge] < inner[edge] + inner[size] < outer[edge] + outer[size]


def test_a_lone_label_is_not_repeated_but_a_normalised_value_is_shown(opened):
    docs = spanloom.normalize([doc("一百块钱或若干", (0, 4, "金额"), (5, 7, "金额"))], {"金额": "money"})
    marks = opened(lambda path: spanloom.write(docs, path)).locator(".text mark")
    labels = "marks => marks.map(mark => getComputedStyle(mark, '::after')).map(s => [s.display, s.content])"
    valued, plain = marks.evaluate_all(labels)
    assert (valued, plain[0]) == (["inline", '"\u2060金额 = 100"'], "none")


def test_thousands_of_records_are_shown_a_part_at_a_time_and_all_filtered(opened):
    docs = [doc(TEXT, (*WANT[0], 0.99))] * 2999 + [doc(TEXT, (*WANT[0], 0.99), (*WANT[1], 0.55))]
    page = opened(lambda path: spanloom.write(docs, path, review_below=0.6))
    assert page.inner_text("output") == "3,000 of 3,000 records, the first 100 shown"
    page.click("#more")
    assert shown(page) == list(range(1, 201))
    assert shown(page, "probability under 0.6") == [3000]
    assert shown(page, label="PER") == []


def test_filters_find_the_place_within_a_long_record(opened):
    sentence, size = f"{TEXT}。", len(TEXT) + 1
    text = sentence * 3000 + "闻澈到了。"
    spans = [(n * size + start, n * size + end, label) for n in range(3000) for start, end, label, *_ in WANT]
    gold = doc(text, *spans, (3000 * size, 3000 * size + 2, "PER"))
    page = opened(report([gold], [doc(text, *spans[:3001], (*spans[3001][:2], "ORG"), *spans[3002:])]))
    assert page.inner_text("output").startswith("2 errors in 1 of 1 records, 2 of ")
    assert shown(page, "missed") == [1]
    assert page.locator("li.error:visible mark").all_inner_texts() == ["闻澈"]
    (passage,) = page.locator(".gold .text:visible").all_inner_texts()
    assert passage.endswith("闻澈到了。")
    assert len(passage) <= 400
    shown(page, "all records", "ORG")
    assert (
        page.locator(".predicted mark.wrong:visible").get_attribute("title").startswith(str(spans[3001][0]))
    )
    shown(page, label="all")
    assert page.locator(".passage:visible").count() == 100
    page.fill("[name=text]", text[-500:])  # which no one passage holds
    assert "".join(page.locator(".gold .text:visible").all_inner_texts()).endswith(text[-500:])


def test_a_filter_hides_the_other_errors_of_a_record(opened):
    page = opened(report([doc(TEXT, *WANT)], [doc(TEXT, (4, 6, "LOC"))]))
    shown(page, "missed")
    assert page.locator("li.error:visible .kind").all_inner_texts() == ["missed"]


@pytest.mark.parametrize("top", [None, 2])
def test_the_audits_heading_and_filter_count_alike(opened, top):
    record = doc(TEXT, WANT[0])
    person, place = doc(TEXT, *WANT).spans
    missed, spurious = Doubt(None, place, 1e-9, 1.0), Doubt(person, None, 1e-6, 1.0)
    doubts = [[missed, spurious]] * 3 + [[spurious]] * 2 + [[Doubt(None, place, 0.45, 0.55)]] * 4 + [[]] * 40
    audit = ranked([record] * len(doubts), [LabelQuality(each, 0) for each in doubts], top)
    page = opened(lambda path: write_audit(audit, path))
    heading = page.inner_text("header p")
    assert "5 of 49 records look wrong (10.2%): 3 missed, 2 spurious." in heading
    assert ("holds the first 2 of them" in heading) == bool(top)
    counts = []
    for kind in "any kind", "missed", "spurious", "any doubt: missed":
        page.select_option("[name=kind]", label=kind)
        counts.append(page.locator("article:visible").count())
    assert counts == ([2, 2, 0, 2] if top else [5, 3, 2, 7])


def clashes(page):
    """The texts of each plot that overlap another or run out of their drawing."""
    measure = """plots => plots.map(svg => [svg, ...svg.querySelectorAll("text")].map(
        element => [element.textContent, element.getBoundingClientRect().toJSON()]))"""

    def overlap(one, other, low, high):
        return min(one[high], other[high]) - max(one[low], other[low])

    found = []
    for (_, frame), *texts in page.locator("svg").evaluate_all(measure):
        for axis, size in (("left", "right"), "width"), (("top", "bottom"), "height"):
            found += [text for text, box in texts if overlap(box, frame, *axis) < box[size] - 2]
        found += [
            (first, second)
            for (first, one), (second, other) in combinations(texts, 2)
            if overlap(one, other, "left", "right") > 1 and overlap(one, other, "top", "bottom") > 1
        ]
    return found


@pytest.mark.parametrize(("labels", "length"), [(4, 9), (8, 5), (11, 4), (18, 2), (19, 6), (30, 25)])
def test_chinese_names_never_print_over_each_other(opened, labels, length):
    names = ["名" * (length - 1) + chr(ord("甲") + n) for n in range(labels)]
    gold, predicted = (
        doc("字" * labels, *((n, n + 1, names[(n + shift * (n % 2)) % labels]) for n in range(labels)))
        for shift in (0, 1)
    )
    assert clashes(opened(report([gold] * 120, [predicted] * 120))) == []


def test_the_plot_shows_the_worst_labels_however_rare(opened):
    common = doc("字" * 24, *((n, n + 1, f"常见{n}") for n in range(24)))
    page = opened(report([common, common, doc("字", (0, 1, "罕见"))], [common, common, doc("字")]))
    assert "罕见" in page.locator("svg").first.locator("text").all_text_contents()


def test_the_drift_page_names_the_group_and_keeps_its_names_apart(opened, tiny):
    docs = [
        spanloom.Doc("龘齉爩麤" * 9 if n == 17 else TEXT, meta={"网点": f"青崖镇第{n}营业部"})
        for n in range(40)
        for _ in range(25)
    ]
    page = opened(lambda path: spanloom.drift(tiny, docs, reference=[TEXT] * 200, by="网点", report=path))
    assert page.inner_text("header p").count("1 of 40 groups drifted: 青崖镇第17营业部.") == 1
    assert clashes(page) == []


def test_a_crossing_span_is_one_line_with_one_label(opened):
    page = opened(lambda path: spanloom.write([doc("青崖镇中心医院", (0, 5, "LOC"), (3, 7, "ORG"))], path))
    pieces = page.locator(".text [data-name=ORG]")
    first, second = (piece.bounding_box() for piece in pieces.all())
    assert second["x"] - first["x"] - first["width"] == pytest.approx(0, abs=1.5)
    assert first["y"] + first["height"] == pytest.approx(second["y"] + second["height"])
    labels = page.locator(".text mark").evaluate_all(
        "marks => marks.flatMap(m => ['::before', '::after'].map(side => getComputedStyle(m, side).content))"
    )
    assert [label.strip('"\u2060') for label in labels if label != "none"] == ["LOC", "ORG"]


def test_no_span_of_an_uncalibrated_model_is_shown_as_sure(opened):
    sure = doc(TEXT, (*WANT[0], 0.999))
    page = opened(lambda path: spanloom.write([sure, replace(sure, calibrated=False)], path))
    assert "not calibrated" in page.inner_text(".notice")
    assert shown(page, "span to check") == [2]
    assert page.get_attribute("mark.doubtful", "title") == "0–3, uncalibrated score 0.999"
