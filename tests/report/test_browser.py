"""The pages as a reader meets them, in Chromium. Skipped where there is none."""

import pytest

import spanloom
from tests.helpers import TEXT, WANT, doc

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


def test_markup_in_texts_and_labels_stays_text(opened):
    gold = doc(MARKUP, (1, 9, LABEL), (4, 20, "地点"))
    page = opened(report([gold], [doc(MARKUP, (0, 3, LABEL))]))
    assert page.locator("article .text").all_inner_texts() == [MARKUP, MARKUP]
    assert page.get_attribute(".predicted mark", "data-name") == LABEL
    assert {LABEL, "地点"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("img, script").count() == 1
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
