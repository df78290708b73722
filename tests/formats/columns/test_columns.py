import pytest

import spanloom
from spanloom import SpanloomError, SpanloomWarning
from tests.helpers import doc, spans
from tests.text.test_schemes import TAGS

ROWS = "岑 B-PER\n舒 I-PER\n到 O\n\n青 B-LOC\n崖 I-LOC\n"
DOCS = [doc("岑舒到", (0, 2, "PER")), doc("青崖", (0, 2, "LOC"))]


def rows(text, tags):
    return "".join(f"{token} {tag}\n" for token, tag in zip(text, tags.split(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        *(
            ROWS.replace(" ", separator)
            for separator in ("\t", "   ", " \t ", ",", ";", "|", "，", "\u3000", "\xa0")
        ),
        *(ROWS.replace("\n", end) for end in ("\r\n", "\r", " \n")),
        "\ufeff" + ROWS,
        "\n\n" + ROWS.replace("\n\n", "\n\t\n\n"),
        "token tag\n" + ROWS,
        "# 三月的标注\n" + ROWS,
        ROWS.replace("B-", "B_").replace("O\n", "o\n"),
    ],
)
def test_files_as_people_save_them(load, content):
    assert load(content) == DOCS


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_spaces_as_tokens(load, separator):
    tags = ["B-ORG", "I-ORG", "I-ORG", "I-ORG", "O", "B-PER", "I-PER"]
    content = "".join(f"{token}{separator}{tag}\n" for token, tag in zip("Zq L\u3000岑舒", tags, strict=True))
    assert load(content + "\n") == [doc("Zq L\u3000岑舒", (0, 4, "ORG"), (5, 7, "PER"))]


def test_hash_tokens_and_a_document_mark(load):
    content = "-DOCSTART- -X- -X- O\n\n# O\n青 B-LOC\n崖 I-LOC\n# O\n  \n\n岑 B-PER\n舒 I-PER"
    assert load(content) == [doc("#青崖#", (1, 3, "LOC")), doc("岑舒", (0, 2, "PER"))]


def test_words_are_joined_as_their_language_is(load):
    (english,) = load("Port Zelvin\tB-LOC\nwelcomes\tO\nOrla\tB-PER\n")
    assert spans(english) == [(0, 11, "LOC", "Port Zelvin"), (21, 25, "PER", "Orla")]
    content = "岑望舒\tB-PER\n到了\tO\n青崖\tB-LOC\n镇\tI-LOC\n"
    (chinese,) = load(content)
    assert (spans(chinese), len(chinese.words)) == ([(0, 3, "PER", "岑望舒"), (5, 8, "LOC", "青崖镇")], 4)
    assert load(content, join=" ")[0].text == "岑望舒 到了 青崖 镇"
    assert spans(load("岑望舒\tB-PER\n")[0]) == [(0, 3, "PER", "岑望舒")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("岑 B-PER\n望\n舒 I-PER\n", "data.txt, line 2: the tag is missing"),
        ("岑 B-PER\n舒 I-PER\n到 0\n", "line 3: '0' is not a tag"),
        ("岑 B-PER\n舒 I-PER\n到 B\n", "line 3: 'B' is not a tag"),
        (ROWS.replace("舒 ", "舒\xa0"), r"line 2: .*divided by '\\xa0'"),
        ("三月的标注\n" + ROWS, "line 1: .*a title or a header"),
        (ROWS + "Port Zelvin B-LOC\n", "line 7: .*has 3 columns"),
    ],
)
def test_a_bad_row_is_never_skipped(load, content, message):
    with pytest.raises(SpanloomError, match=message):
        load(content)


def test_other_encodings(load):
    assert load(ROWS.encode("gbk")) == DOCS
    assert load(ROWS.encode("gbk"), encoding="gb18030") == DOCS
    assert load(ROWS.encode("utf-16"), encoding="utf-16") == DOCS


@pytest.mark.parametrize("scheme", TAGS)
def test_five_schemes_give_the_same_spans(load, scheme, recwarn):
    want = doc("岑望舒闻澈在澜", (0, 3, "PER"), (3, 5, "PER"), (6, 7, "LOC"))
    assert load(rows(want.text, TAGS[scheme])) == load(rows(want.text, TAGS[scheme]), scheme=scheme) == [want]
    assert not recwarn.list


def test_a_declared_scheme_that_the_file_breaks(load):
    with pytest.raises(SpanloomError, match=r"line 1: I without B.*--scheme iob1"):
        load(rows("岑望舒闻澈在澜", TAGS["iob1"]), scheme="iob2")


def test_odd_labels(load, tmp_path):
    (found,) = load(rows("雾书岑舒他甲", "B-work-of-art I-work-of-art B-人名 I-人名 B-PER.NOM B-B-TYPE"))
    want = [(0, 2, "work-of-art"), (2, 4, "人名"), (4, 5, "PER.NOM"), (5, 6, "B-TYPE")]
    assert [span.key for span in found.spans] == want
    spanloom.write([found], tmp_path / "saved.bioes")
    scores = spanloom.score(tmp_path / "data.txt", tmp_path / "saved.bioes")
    assert (scores.f1, {*scores.labels}) == (1, {label for _, _, label in want})


def test_ill_formed_gold_is_repaired_and_ill_formed_predictions_are_no_spans(load, file):
    broken = ROWS.replace("青 B", "青 I")
    with pytest.warns(SpanloomWarning, match="repaired 1 ill-formed tag sequence, at line 5"):
        assert load(broken) == DOCS
    with pytest.raises(SpanloomError, match="line 5: I without B"):
        load(broken, strict=True)
    with pytest.warns(SpanloomWarning, match="found no span"):
        assert spanloom.score(file(ROWS, "gold"), file(broken, "predicted")).recall == 0.5


def test_tags_in_another_column(load):
    content = "# sent_id = s1\n# text = 岑舒 到\n1\t岑舒\tB-PER\t-\tann\n2\t到\tO\t-\t-\n"
    with pytest.raises(SpanloomError, match="pass --tag-column 3"):
        load(content)
    (found,) = load(content, tag_column=3)
    assert (found.text, found.meta, spans(found)) == ("岑舒 到", {"sent_id": "s1"}, [(0, 2, "PER", "岑舒")])
    assert [word.features for word in found.words] == [(), ()]


def test_middle_columns_are_features(load):
    assert [word.features for word in load("Orla NNP B-NP B-PER\nleft VBD B-VP O\n")[0].words] == [
        ("NNP", "B-NP"),
        ("VBD", "B-VP"),
    ]


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize(
    ("table", "text"),
    [
        ([("岑", "nr", "B-PER"), ("舒", "nr", "I-PER"), ("到", "v", "O")], "岑舒到"),
        ([("岑舒", "nr", "B-PER"), ("到了", "v", "O")], "岑舒到了"),
        ([("Orla", "NNP", "B-NP", "B-PER"), ("left", "VBD", "B-VP", "O")], "Orla left"),
    ],
)
def test_tokens_without_tags_have_the_features_that_they_had_with_them(load, table, text, separator):
    (tagged,) = load("".join(separator.join(row) + "\n" for row in table))
    (bare,) = load("".join(separator.join(row[:-1]) + "\n" for row in table), format="tokens")
    assert [word.features for word in tagged.words] == [row[1:-1] for row in table]
    assert (bare.text, bare.words, bare.labelled) == (text, tagged.words, False)


def test_tokens_alone_numbered_or_under_a_header(load):
    for content in "Orla\nleft\n\n#\n", "1 Orla\n2 left\n\n1 #\n", "word pos\nOrla NNP\nleft VBD\n\n# SYM\n":
        assert [found.text for found in load(content, format="tokens")] == ["Orla left", "#"]
    with pytest.raises(SpanloomError, match="line 3: 'now' has 1 column where"):
        load("Orla NNP\nleft VBD\nnow\n", format="tokens")


def test_tokens_without_tags_are_not_taken_for_prose_in_silence(load):
    content = "Orla NNP\nleft VBD\n\nHe PRP\n"
    with pytest.warns(SpanloomWarning, match="--from tokens"):
        load(content)
    with pytest.raises(SpanloomError, match="--from tokens"):
        load(content, "data.conll")


def test_position_suffix(load):
    content = "岑0\tB-PER\n舒1\tI-PER\n10\tO\n211\tO\n"
    with pytest.warns(SpanloomWarning, match="--position-suffix"):
        load(content)
    assert load(content, position_suffix=True) == [doc("岑舒12", (0, 2, "PER"))]
    assert [span.text for span in load(content, position_suffix=True, task="words")[0].spans] == [
        "岑舒",
        "12",
    ]


def test_tags_without_labels(load):
    assert load(rows("青崖镇到", "B M E S")) == [doc("青崖镇到", (0, 3, "WORD"), (3, 4, "WORD"))]
    assert load(rows("青崖镇到", "B I I O")) == [doc("青崖镇到", (0, 3, "ENTITY"))]


def test_writing_refuses_what_rows_cannot_hold(tmp_path):
    path = tmp_path / "out.conll"
    with pytest.raises(SpanloomError, match=r"record 1: .*a newline at position 2"):
        spanloom.write([doc("岑舒\n在\t青崖", (0, 2, "PER"), (5, 7, "LOC"))], path)
    nested = [doc("青崖镇医院", (0, 5, "ORG"), (0, 3, "LOC"))]
    with pytest.raises(SpanloomError, match=r"an overlapping span: '青崖镇' \(LOC\).*--lossy"):
        spanloom.write(nested, path)
    assert not list(tmp_path.iterdir())
    with pytest.warns(SpanloomWarning, match="lost an overlapping span in 1 record"):
        spanloom.write(nested, path, lossy=True)
    assert spanloom.read(path) == [doc("青崖镇医院", (0, 5, "ORG"))]


def test_convert_between_schemes_from_the_command_line(cli, file):
    run = cli("convert", file(ROWS), "--to", "bmes", "--rename", "PER＝人名")
    assert (run.status, run.out) == (0, "岑\tB-人名\n舒\tE-人名\n到\tO\n\n青\tB-LOC\n崖\tE-LOC\n\n")


def test_two_renames_in_one_option_are_refused(cli, file):
    run = cli("convert", file(ROWS), "--to", "bmes", "--rename", "PER=人名，LOC=地名")
    assert run.status == 1
    assert "Repeat it for each OLD=NEW" in run.err
