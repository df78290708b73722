"""The page as a person uses it, in Chromium. Skipped where there is none."""

import re

import pytest

import spanloom
from spanloom import Doc
from tests.helpers import FORMAT_1, TEXT, WANT, doc, spans
from tests.labelling.helpers import TEXTS, gold_keys, keys, stored
from tests.waiting import wait_for

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

MARKUP, LABEL = "😀𠮷野澄<img src=x>在👨‍👩‍👧青崖镇大学", '人名"><i>'
_CENTRE = """(offset) => {
  const node = document.getElementById("text").firstChild, range = new Range();
  range.setStart(node, [...node.data].slice(0, offset).join("").length);
  const { x, y, height } = range.collapse(true) ?? range.getBoundingClientRect();
  return [x, y + height / 2];
}"""


@pytest.fixture
def visit(browser):
    """Open the page in a browser of its own. It must raise no error, and fetch from nowhere else."""
    pages, faults = [], []

    def open_(running, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda request: request.url.startswith(running.url) or faults.append(request.url))
        page.goto(running.url)
        page.wait_for_selector("#accept:enabled, #key[open]")
        return page

    yield open_
    for page in pages:
        page.close()
    assert faults == []


def drag(page, start, end):
    page.mouse.move(*page.evaluate(_CENTRE, start))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_CENTRE, end), steps=3)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def turn(page, key):
    """Press a key that leads to another text, and return the text that was there."""
    text = page.text_content("#text")
    press(page, key)
    expect(page.locator("#text")).not_to_have_text(text)
    return text


def listed(page):
    return page.locator("#spans .pick").all_text_contents()


def test_the_mouse_marks_nests_and_moves_edges_past_rare_characters(command, visit, file, output):
    page = visit(command(file(MARKUP), "--labels", f"{LABEL},LOC,ORG"))
    place = MARKUP.index("青")
    drag(page, 1, 3)
    press(page, "1")
    drag(page, len(MARKUP), place)
    page.click("#labels button:has-text('ORG')")
    drag(page, place, place + 3)
    press(page, "2")
    page.click("#marks .name >> nth=0")
    drag(page, 3, 4)  # the handle
    assert listed(page) == [f"𠮷野澄 {LABEL}", "青崖镇大学 ORG", "青崖镇 LOC"]
    assert page.locator("img, i").count() == 0
    turn(page, "Enter")
    assert [span[2:] for span in spans(spanloom.read(output)[0])] == [
        (LABEL, "𠮷野澄"),
        ("LOC", "青崖镇"),
        ("ORG", "青崖镇大学"),
    ]
    expect(page.locator("#empty")).to_contain_text("Every text has an answer")


def test_the_keyboard_alone_with_an_input_method(command, visit, file, output):
    page = visit(command(file("👨‍👩‍👧岑望舒在青崖镇"), "--labels", "PER"))
    protocol = page.context.new_cdp_session(page)

    def through_the_input_method(code):
        event = {"type": "rawKeyDown", "key": "Process", "code": code, "windowsVirtualKeyCode": 229}
        protocol.send("Input.dispatchKeyEvent", event)

    press(page, "ArrowRight Shift+ArrowRight Shift+ArrowRight")
    through_the_input_method("Digit1")
    press(page, "ArrowUp Shift+ArrowRight Escape End Shift+ArrowLeft Shift+ArrowLeft Shift+ArrowLeft")
    through_the_input_method("KeyN")
    protocol.send("Input.imeSetComposition", {"text": "dis1", "selectionStart": 4, "selectionEnd": 4})
    for code in "KeyS", "Digit1", "Enter":  # these are the input method's, and not the page's
        through_the_input_method(code)
    protocol.send("Input.insertText", {"text": "地名"})
    press(page, "Enter")
    expect(page.locator("#spans .pick")).to_have_text(["岑望舒 PER", "青崖镇 地名"])
    press(page, "Shift+X")
    assert listed(page) == []
    press(page, "Control+z")
    turn(page, "Enter")
    assert keys(stored(output)[0]["spans"]) == [(5, 8, "PER"), (9, 12, "地名")]


def test_skip_undo_back_and_search(command, visit, file, output):
    page = visit(command(file("\n".join(TEXTS[:6])), "--labels", "PER,LOC"))
    press(page, "Shift+ArrowRight 1")
    first, second = turn(page, "Enter"), turn(page, "s")
    turn(page, "z")
    expect(page.locator("#tally")).to_contain_text("1 accepted · 0 skipped")
    assert turn(page, "a") == second
    press(page, "ArrowDown 2 d")
    expect(page.locator("#notice")).to_contain_text("Accept your change first")
    assert turn(page, "Enter") == first
    assert keys(stored(output)[0]["spans"]) == [(0, 1, "LOC")]
    turn(page, "z")
    assert keys(stored(output)[0]["spans"]) == [(0, 1, "PER")]
    wanted = next(text for text in TEXTS[:6] if text != first)
    press(page, "z /")  # the edit that is still on show goes too
    page.keyboard.insert_text(wanted[3:])
    turn(page, "Enter")
    assert turn(page, "Enter") == wanted
    assert [record["text"] for record in stored(output)] == [first, wanted]


def test_a_reload_and_a_kill_keep_the_edits(command, visit, file, output):
    arguments = file("\n".join(TEXTS)), "--labels", "PER,LOC"
    page = visit(running := command(*arguments))
    text = page.text_content("#text")
    press(page, "Shift+ArrowRight 1 g")
    page.keyboard.type("s1 stays text")
    press(page, "Escape")
    other = visit(running)
    expect(other.locator("#guidelines")).to_have_value("s1 stays text", timeout=30_000)
    assert other.text_content("#text") != text
    page.reload()
    expect(page.locator("#spans .pick")).to_have_text([f"{text[0]} PER"])
    running.process.kill()
    running.process.wait()
    press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("not saved")
    command(*arguments, port=running.port)
    assert turn(page, "Enter") == text
    assert keys(stored(output)[0]["spans"]) == [(0, 1, "PER")]


def test_a_duplicated_tab_gets_a_text_of_its_own(command, visit, file):
    page = visit(command(file("\n".join(TEXTS)), "--labels", "PER,LOC"))
    text = page.text_content("#text")
    with page.expect_popup() as opened:
        page.evaluate("void open(location.href)")
    expect(opened.value.locator("#text")).to_have_text(re.compile(f"^(?!{text}$)."), timeout=30_000)
    assert page.text_content("#text") == text


def test_suggestions_look_different_and_a_doubt_has_its_fix(command, visit, tiny, tmp_path, output):
    spanloom.audit([doc(TEXT, WANT[0])], tmp_path / "suspects.jsonl", model=tiny)
    page = visit(command(tmp_path / "suspects.jsonl"), locale="zh-CN", viewport={"width": 360, "height": 700})
    expect(page.locator("#doubts")).to_contain_text("漏标")
    page.click("#language")
    expect(page.locator("#doubts")).to_contain_text("missed")
    press(page, "f")
    styles = page.locator("#marks .box").evaluate_all(
        "boxes => boxes.map(b => getComputedStyle(b).borderStyle)"
    )
    assert styles == ["dashed", "none"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    turn(page, "Enter")
    assert spanloom.read(output) == [doc(TEXT, *WANT)]


def test_it_learns_and_saves_behind_a_key(command, visit, tmp_path, output):
    (pool := tmp_path / "pool.csv").write_bytes(
        "\n".join(["编号,内容", *map("7,{}".format, TEXTS)]).encode("gbk")
    )
    arguments = pool, "--labels", "PER,LOC", "--preset", "hmm", "--text-column", "内容"
    page = visit(command(*arguments, env={"SPANLOOM_API_KEY": "加密"}))
    for key in "wrong", "加密":
        page.fill("#key input", key)
        press(page, "Enter")
        page.wait_for_selector("#accept:enabled" if key != "wrong" else "text=That key is wrong")
    for _ in range(10):
        press(page, "Shift+X")
        for number, (start, end, _) in enumerate(gold_keys(page.text_content("#text")), 1):
            drag(page, start, end)
            press(page, str(number))
        turn(page, "Enter")
    expect(page.locator("#score")).to_contain_text("on 2 texts held out", timeout=120_000)
    turn(page, "s")
    assert page.locator("#marks .box.suggested").count()
    press(page, "m")
    wait_for((tmp_path / "labelled-model").exists)
    assert [(each.meta["编号"], len(each.spans)) for each in spanloom.read(output)] == [("7", 2)] * 10


def test_a_given_model_suggests_on_the_first_text_of_a_workbook(command, visit, tmp_path):
    spanloom.write([Doc("", meta={"事由": TEXT})], tmp_path / "pool.xlsx", wide=[])
    page = visit(command(tmp_path / "pool.xlsx", "--text-column", "事由", "--model", FORMAT_1))
    assert listed(page) == ["岑望舒 PER", "青崖镇 LOC"]
