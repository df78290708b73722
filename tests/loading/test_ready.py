import shutil

import pytest

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning
from spanloom.loading import ready
from tests.helpers import FORMAT_1, assert_unmoved_by_neighbours, doc, python


@pytest.fixture(scope="module")
def zh():
    return spanloom.load("zh")


def found(tagger, text):
    return " ".join(f"{span.text}/{span.label}" for span in tagger.tag(text).spans)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("嫌疑人张某和老王在浙江省杭州市被抓", "张某/PER 老王/PER 浙江省/LOC 杭州市/LOC"),
        ("阿依古丽·买买提毕业于新疆大学。", "阿依古丽·买买提/PER 新疆大学/ORG"),
        ("陳志明昨天從臺北來。", "陳志明/PER 昨天/DATE 臺北/LOC"),
        ("高速费和住宿费周末再报", ""),
        ("2024年3月5日14时20分许付了1,280.50元", "2024年3月5日14时20分许/DATE 1,280.50元/MONEY"),
        ("3.5打车，昨晚11点半回，下午3点开会", "3.5/DATE 昨晚11点半/DATE 下午3点/TIME"),
        ("电话13800138000，邮箱a.b@example.org", "13800138000/PHONE a.b@example.org/EMAIL"),
        ("车牌粤B·7K2Q9，卡号6222 0212 3456 7890", "粤B·7K2Q9/PLATE 6222 0212 3456 7890/CARD"),
    ],
)
def test_it_tags_untidy_text(zh, text, wanted):
    assert found(zh, text) == wanted


@pytest.mark.parametrize(
    ("number", "label", "score"),
    [
        ("11010519491231002X", "ID", 1),
        ("110105194912310021", "ID", 0.6),
        ("4111111111111111", "CARD", 1),
        ("4111111111111112", "CARD", 0.5),
        ("620102199003071234", "ID", 0.6),  # it fails both checks
        ("620102199003071232", "CARD", 1),  # and this one only the identity number's
    ],
)
def test_a_failed_check_digit_lowers_a_match(zh, number, label, score):
    assert [(span.text, span.label, span.score) for span in zh.tag(f"号码{number}。").spans] == [
        (number, label, score)
    ]


def test_it_is_calibrated_and_steady(zh):
    assert zh.calibrated
    assert_unmoved_by_neighbours(zh, "王小兰3月5日到了杭州")


def test_it_needs_no_pytorch():
    code = (
        "import sys; sys.modules['torch'] = None; import spanloom; print(ascii(spanloom.mask(sys.argv[1])))"
    )
    assert python(code, "王小兰来了").strip() == ascii("[人名1]来了")


def test_a_saved_copy_is_a_whole_model(zh, tmp_path):
    zh.save(tmp_path / "copy")
    text = "王小兰的证号是110105194912310021"
    assert spanloom.load(tmp_path / "copy").tag(text) == zh.tag(text)


def test_a_model_folder_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zh").mkdir()
    assert "PLATE" in spanloom.load("zh").labels
    shutil.copytree(FORMAT_1, tmp_path / "zh", dirs_exist_ok=True)
    assert "PLATE" not in spanloom.load("zh").labels
    (tmp_path / "zh" / "manifest.json").unlink()
    with pytest.raises(SpanloomError, match="has no manifest"):
        spanloom.load("zh")


def test_packing_it_again_gives_the_bundled_weights(zh):
    assert (
        ready.packed(zh.model).files["weights.safetensors"]
        == (ready.FOLDER / "weights.safetensors").read_bytes()
    )


def test_training_from_it_keeps_only_the_patterns_that_agree_with_the_data():
    docs = [
        doc(
            f"{name}3月{n}日付了{n}00元",
            (0, 2, "人员"),
            (2, 6, "DATE"),
            (8, 12, "金额"),
            covers=["人员", "DATE", "金额"],
        )
        for name in ("闻澈", "慕砚", "李明")
        for n in range(1, 10)
    ]
    with pytest.warns(SpanloomWarning, match="patterns for MONEY"):
        tagger = spanloom.train(docs, docs, init="zh", settings={"epochs": 8})
    assert found(tagger, "王兰4月2日付了500元") == "王兰/人员 4月2日/DATE 500元/金额"
    assert "13800138000/PHONE" in found(tagger, "电话13800138000")


def test_training_a_new_label_from_it_keeps_the_old_ones():
    docs = [Doc(f"买了{n}斤苹果", [Span(4, 6, "水果")], covers=["水果"]) for n in range(1, 10)]
    tagger = spanloom.train(docs, docs, init="zh", settings={"epochs": 8})
    assert found(tagger, "李建国用30元买了3斤苹果") == "李建国/PER 30元/MONEY 苹果/水果"


@pytest.mark.parametrize(
    ("rules", "text", "wanted"),
    [
        (
            "expense-claims",
            "王小兰从南京飞广州，机票1280，住宿费300元",
            "王小兰/人员 南京/出发城市 广州/到达城市 机票/费用类型 1280/金额 住宿费/费用类型 300元/金额",
        ),
        ("expense-claims", "发票20240305，电话费13800138000", "电话费/费用类型 13800138000/PHONE"),
        ("expense-claims", "从浙江省杭州市到江苏省南京市", "浙江省杭州市/出发城市 江苏省南京市/到达城市"),
        (
            "police-reports",
            "昨天，王小兰报称在杭州市文三路90号被张某骗走3000元。",
            "昨天/日期 王小兰/报警人 杭州市文三路90号/地点 张某/嫌疑人 3000元/金额",
        ),
    ],
)
def test_the_starter_rules(zh, rules, text, wanted):
    assert found(zh.with_rules(rules), text) == wanted
