"""Every page in Chinese and in English, in Chromium. Skipped where there is none."""

import re

import pytest

import spanloom
from spanloom import Doc
from spanloom.review.audit.suspects import Doubt
from tests.helpers import FORMAT_1, TEXT, THREE, WANT, doc
from tests.serving import serving

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")]

# All that a reader can be shown: text, the attributes that hold words, and the page's title.
WORDS = """() => {
  const page = document.body.cloneNode(true);
  for (const code of page.querySelectorAll("script, style, pre, #language")) code.remove();
  const walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
  const words = [document.title];
  while (walker.nextNode()) words.push(walker.currentNode.data);
  for (const name of ["title", "label", "placeholder", "aria-label"]) {
    for (const each of page.querySelectorAll(`[${name}]:not(mark)`)) words.push(each.getAttribute(name));
  }
  return words.join(" ");
}"""
NAMES = {"spanloom", "PER", "LOC", "ORG", "id", "API", "JSON", "kB", "MB", "GB", "hmm", "crf", "bilstm"}


def english_in(page):
    """The Latin words, other than options, paths, the fingerprint and the tests' own names."""
    shown = re.sub(r"--[\w-]+|(?a:/[\w/.-]+)|指纹 \w+", "", page.evaluate(WORDS))
    return set(re.findall("[A-Za-z]{2,}", shown)) - NAMES


@pytest.fixture
def opened(browser):
    """Open an address in a browser of that language, which must raise no complaint."""
    pages, faults = [], []

    def open_(url, locale="zh-CN"):
        pages.append(page := browser.new_page(locale=locale))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(url)
        return page

    yield open_
    for page in pages:
        page.close()
    assert faults == []


def report(path, tiny):
    gold = [
        doc(TEXT, (0, 2, "PER"), (0, 1, "PER"), (3, 7, "ORG"), meta={"id": 7}),
        doc(TEXT * 70, (4, 7, "ORG")),
        *THREE,
    ]
    spanloom.evaluate(gold, tiny.tag_many(gold), model=tiny, report=path)


def tagged(path, tiny):
    spanloom.write(tiny.tag_many([TEXT, "好的"]), path, require=["ORG"])


def audit(path, tiny):
    wrong = [doc(TEXT), doc(TEXT, (0, 3, "ORG"), (3, 4, "PER"), (4, 6, "LOC")), *THREE]
    spanloom.audit(wrong, path, model=tiny, top=4)


def drift(path, tiny):
    days = [{"日期": "周一"}] * 30 + [{"日期": "周二"}] * 30 + [{}] * 3
    docs = [Doc("龘齉爩麤" * 9 if n < 30 else TEXT, meta=meta) for n, meta in enumerate(days)]
    spanloom.drift(tiny, docs, reference=[TEXT] * 200, by="日期", report=path)


def compare(path, _):
    docs = [doc(f"{TEXT}{n}", *WANT) for n in range(80)]
    spanloom.compare(docs, path.parent / "runs", presets=["hmm", "crf"])
    next(path.parent.glob("runs/*.html")).rename(path)


@pytest.mark.parametrize("write", [report, tagged, audit, drift, compare])
def test_a_page_is_wholly_in_the_browsers_language_and_switches_back(opened, tmp_path, tiny, write):
    write(path := tmp_path / "page.html", tiny)
    english, page = opened(path.as_uri(), "de-DE"), opened(path.as_uri())
    for each in english, page:
        if each.locator("[name=kind]").count():
            each.select_option("[name=kind]", "")
    assert (english_in(page), page.get_attribute("html", "lang")) == (set(), "zh-CN")
    assert len(english_in(english)) > 20
    page.get_by_role("button", name="English").click()
    assert (page.evaluate(WORDS), page.get_attribute("html", "lang")) == (english.evaluate(WORDS), "en")


def test_the_choice_outlives_a_reload_and_reaches_records_that_are_shown_later(opened, tmp_path, tiny):
    spanloom.write(tiny.tag_many([TEXT] * 150), path := tmp_path / "page.html")
    page = opened(path.as_uri(), "en-GB")
    page.get_by_role("button", name="中文").click()
    assert page.inner_text("output") == "150 条记录（共 150 条），显示前 100 项"
    page.reload()
    page.get_by_role("button", name="显示更多").click()
    assert page.locator("article h3").last.inner_text() == "第 150 条记录"
    (mark := page.locator(".text mark").first).hover()
    assert re.fullmatch(r"0–3，概率 [\d.]+", mark.get_attribute("title"))


def test_a_users_words_are_never_translated_and_stay_text(opened, tmp_path):
    labels = ["precision", "(no span)", '"><img src=x>{label}']
    gold = doc("recall gold", *((n, n + 1, label) for n, label in enumerate(labels)))
    spanloom.evaluate([gold], [doc(gold.text)], report=(path := tmp_path / "report.html"))
    page = opened(path.as_uri())
    assert page.locator("article .text").all_inner_texts() == [gold.text] * 2
    assert {*labels, "精确率", "无实体"} <= set(page.locator("svg text").all_text_contents())
    assert set(page.locator("[name=label] option").all_inner_texts()) == {*labels, "全部"}
    spanloom.write([doc(TEXT)], path, require=labels[2:])
    page.reload()
    assert (page.inner_text(".notice"), page.locator("img").count()) == (f"待复核：缺少“{labels[2]}”。", 0)


def test_a_doubt_gives_its_reason_in_chinese():
    doubt = Doubt(None, THREE[0].spans[1], 0.01, 0.99)
    assert doubt.reason.zh == "漏标：无 → [青崖镇 LOC]（概率 0.01 → 0.99）"


def test_the_playground_and_its_faults(opened):
    expect = pytest.importorskip("playwright.sync_api").expect
    with serving(FORMAT_1, env={"SPANLOOM_API_KEY": "sesame"}) as service:
        page = opened(service.url)
        expect(page.get_by_role("alert")).to_contain_text("需要 API 密钥", timeout=30_000)
        page.get_by_label("API 密钥").fill("sesame")
        page.get_by_label("文本").fill(TEXT)
        expect(page.locator("output")).to_have_text("共 2 个实体，2 个的概率不低于 0.00", timeout=30_000)
        assert english_in(page) == {"format"}  # the model's name
        page.get_by_role("button", name="English").click()
        assert page.inner_text("output") == "2 of 2 spans at 0.00 or more"
