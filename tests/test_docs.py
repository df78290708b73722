"""The manual's commands and code are run as a reader would type them, on small data."""

import ast
import dataclasses
import inspect
import json
import random
import re
import shlex
import shutil
import tomllib
from functools import reduce
from pathlib import Path

import pandas
import pytest
import typer

import spanloom
from spanloom import Doc, Span
from spanloom.cli import app
from spanloom.demos.demo import generate
from spanloom.demos.domains import TAXONOMY, NameInventory
from spanloom.formats.options import ReadOptions
from spanloom.formats.registry import READERS
from spanloom.training.settings import load_config
from tests.encoders import QUICK
from tests.helpers import ROOT, TEXT, THREE, WANT, spans
from tests.language_model import listing, serving

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def read(page):
    return (ROOT / page).read_text("utf-8")


def sheet(path):
    return pandas.read_excel(path, engine="openpyxl")


class Printed(dict):
    def by(self, words):
        """The output of the one command that has these words."""
        (output,) = (output for line, output in self.items() if words in line)
        return output


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a page's `sh` and `python` blocks, with short training. Tests supply the demo's files."""
    monkeypatch.chdir(tmp_path)

    def run(page, epochs=2, before=lambda words: None):
        def quickly(preset, settings=None):
            config = load_config(preset)
            brief = (QUICK if config.encoder == "auto" else {}) | {"epochs": epochs}
            return load_config(
                preset, {**(settings or {}), **brief} if config.model == "network" else settings
            )

        for module in "training.train", "training.transfer.distill", "review.audit.folds":
            monkeypatch.setattr(f"spanloom.{module}.load_config", quickly)

        printed, names = Printed(), {}
        for language, block in BLOCK.findall(read(page)):
            if language == "python":
                exec(block, names)
            for line in block.splitlines() if language == "sh" else ():
                match shlex.split(line, comments=True):
                    case ["cd", folder]:
                        monkeypatch.chdir(folder)
                    case ["spanloom", command, *words] if command != "demo":
                        before(words)
                        result = cli(command, *words)
                        assert result.status in ((0, 3) if command == "drift" else (0,)), (line, result)
                        printed[line] = result.out
        return printed

    return run


@pytest.fixture(scope="module")
def claims():
    """The demo's expense claims, with no text twice."""
    return list({doc.text: doc for doc in generate("expense-claims")[0]}.values())


def write_texts(docs, path):
    Path(path).write_text("".join(f"{doc.text}\n" for doc in docs), "utf-8")


def write_taxonomy():
    Path("taxonomy.toml").write_text(
        "\n".join(f'"{name}" = {types}' for name, types in TAXONOMY.items()), "utf-8"
    )


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/first-model.md"])
def test_the_first_steps(follow, claims, page):
    Path("demo/expense-claims").mkdir(parents=True)
    spanloom.write(claims[:30], "demo/expense-claims/train.jsonl")
    spanloom.write(claims[30:50], "demo/expense-claims/test.jsonl")
    printed = follow(page)
    assert '"text": "岑望舒3月5日' in printed.by("model --text")
    assert "出发城市" in Path("report.html").read_text("utf-8")
    if page.startswith("docs"):
        assert len(spanloom.read("tagged.jsonl")) == 20
    else:
        found = (f"{span['text']} {span['label']}" for span in json.loads(printed.by("tag zh"))["spans"])
        assert f"# {', '.join(found)}\n" in read(page)
        assert f"# {printed.by('mask')}" in read(page)


def test_before_you_have_labels(follow):
    row = {"提交日期": "2024-03-06", "事由": "王小兰昨天从南京到广州，机票1280元"}
    pandas.DataFrame([row]).to_excel("claims.xlsx", index=False)
    follow("docs/ready.md")
    assert sheet("tagged.xlsx")["DATE normalized"].astype(str)[0] == "2024-03-05"
    assert sheet("roles.xlsx")["到达城市"][0] == "广州"
    assert sheet("masked.xlsx")["事由"][0] == "[人名1]昨天从[地名1]到[地名2]，机票1280元"


def test_getting_data_in(follow, claims):
    spanloom.write(claims[:100], "export.json", "label-studio")
    spanloom.write([Doc("", meta={"事由": doc.text}) for doc in claims[:20]], "claims.xlsx", wide=[])
    spanloom.train(claims[:100], preset="rules", output="model")
    follow("docs/data.md")
    assert [spans(doc) for doc in spanloom.read("labelled.bioes")] == [spans(doc) for doc in claims[:100]]
    assert len(spanloom.read("data/test.jsonl")) == 10
    assert "报销金额" in spanloom.load("better-model").labels


@pytest.mark.slow
def test_starting_with_few_labels(follow, file):
    names = NameInventory(0)
    lists, docs = names.lists(), [names.sentence() for _ in range(220)]
    write_texts(docs, "raw.txt")
    write_texts(docs, "pool.txt")
    file("南京\n", "places.txt")
    file(dict(reversed(BLOCK.findall(read("docs/reference/rules.md"))))["toml"], "rules.toml")
    for label, name in ("银行", "banks.txt"), ("药品", "drugs.txt"):
        file("\n".join(lists[label]), name)
    sample = spanloom.annotate(docs, {label: lists[label] for label in ("银行", "药品")}, sample=200)
    spanloom.write(sample, "corrected.jsonl")
    for name in "one.jsonl", "other.jsonl":
        spanloom.write(docs[:50], name)
    printed = follow("docs/few-labels.md", before=corrector(docs))
    assert '"text": "2018年9月15日"' in printed.by("tag rules-model")
    assert "worst entries" in printed.by("score corrected.jsonl")
    assert "Agreement: F1" in printed.by("--agreement")


@pytest.mark.slow
def test_getting_a_better_model(follow, file, claims):
    spanloom.write(claims[:60], "train.jsonl")
    spanloom.write([Doc("岑望舒在读雾书", [Span(5, 7, "书名")])], "books.jsonl")
    write_texts([*claims[:60], Doc(TEXT)], "raw.txt")
    for name, word in ("places.txt", "南京"), ("companies.txt", "青崖镇"), ("not-names.txt", "高兴"):
        file(word, name)
    printed = follow("docs/better-models.md")
    assert "hmm" in printed.by("compare")
    assert '"label": "机构"' in printed.by("--block")
    assert "机构" in spanloom.load("model-with-rules").labels
    assert {"书名", "出发城市"} <= set(spanloom.load("model-with-books").labels)


@pytest.mark.slow
def test_using_a_pretrained_encoder(follow, file, encoder, monkeypatch):
    monkeypatch.setattr("spanloom.networks.backbones.transformer.backbone.CHINESE", str(encoder))
    for name in "train.jsonl", "dev.jsonl":
        spanloom.write(THREE * 4, name)
    file("\n".join(f"{number}{doc.text}" for number in range(50) for doc in THREE), "raw.txt")

    def on_one_core(words):  # an encoder takes every core, and other tests are using them
        words += ["--threads", "1"]

    printed = follow("docs/pretrained.md", epochs=10, before=on_one_core)
    assert "distribution over paths" in printed.by("distill")
    assert spanloom.info("model").encoder == "adapted"
    assert spanloom.info("other-model").encoder == "small"


@pytest.mark.slow
def test_nested_entities_and_other_tasks(follow, file):
    names = NameInventory(0)
    docs = [names.sentence() for _ in range(130)]
    spanloom.write(docs[:100], "train.jsonl")
    spanloom.write(docs[100:], "test.jsonl")
    write_texts(docs, "raw.txt")
    write_taxonomy()
    spanloom.write(THREE, "names.jsonl")
    dice = random.Random(0)
    choices = ("岑望舒/nr", "闻澈/nr"), ("到/v", "离开/v"), ("了/u",), ("青崖镇/ns", "南京/ns"), ("。/w",)
    lines = [" ".join(map(dice.choice, choices)) + "\n" for _ in range(60)]
    for suffix, part in ("", lines[:40]), ("-test", lines[40:]):
        file("".join(part), f"pos{suffix}.txt")
        file(re.sub(r"/\w+", "", "".join(part)), f"words{suffix}.txt")
    for part in "train", "dev", "test":
        file("play blue rain\nplay some jazz now\n" * 10, f"slots/{part}/seq.in")
        file("O B-song I-song\nO O B-genre O\n" * 10, f"slots/{part}/seq.out")

    printed = follow("docs/tasks.md", epochs=6)
    assert printed.by("--to brackets").count("\n") == 130
    assert "医疗" in printed["spanloom evaluate model test.jsonl"]
    assert printed.by("tag segmenter") == "闻澈 到 了 青崖镇 。\n"
    assert "out of vocabulary" in printed.by("evaluate segmenter").lower()
    assert printed.by("pos-model --text") == "闻澈/nr 到/v 了/u 青崖镇/ns 。/w\n"
    assert printed.by("--given-words --to pos") == "".join(lines[40:])
    assert "accuracy" in printed.by("evaluate pos-model").lower()
    assert printed.by("tag slot-model").startswith("play\tO\nblue\tB-song\nrain\tI-song\n")


def corrector(docs):
    """The true labels stand for the reader's corrections, wherever a command reads a -done file."""
    truth = {doc.text: doc for doc in docs}

    def correct(words):
        for path in (Path(word) for word in words if "-done" in word):
            given = spanloom.read(path.name.replace("-done", ""))
            spanloom.write([truth[doc.text] for doc in given], path)

    return correct


@pytest.mark.slow
def test_finding_errors_and_the_review_loop(follow, claims):
    spanloom.write(claims[:60], "labelled.jsonl")
    spanloom.write(claims[280:320], "test.jsonl")
    write_texts(claims[:280], "pool.txt")
    spanloom.write((Doc(doc.text, meta={"day": n // 50}) for n, doc in enumerate(claims[:150])), "new.jsonl")
    spanloom.train(claims[:60], preset="hmm", output="model")
    printed = follow("docs/errors.md", before=corrector(claims))
    assert "0 changed, 0 confirmed, 200 added" in printed.by("merge labelled.jsonl")
    assert len(spanloom.read("train.jsonl")) == 260
    assert "recall" in printed.by("sample-done.xlsx")


def test_big_jobs_spacy_and_pandas(follow, file, tiny):
    tiny.save("model")
    file(TEXT, "texts/a.txt")
    follow("docs/serving.md")
    assert spans(spanloom.read("tagged/a.txt.jsonl")[0]) == WANT


@pytest.fixture
def language_model(claims, tmp_path, monkeypatch):
    """A stand-in that knows the claims' true spans."""
    monkeypatch.setenv("SPANLOOM_CACHE", str(tmp_path / "cache"))
    truth = {doc.text: [(span.label, span.text) for span in doc.spans] for doc in claims}
    with serving(lambda request: listing(truth[request.text])) as stand_in:
        yield stand_in


def redirect(words, stand_in):
    """Ask the stand-in, and give an audit's five models a preset that is quick to train."""
    if "--llm" in words:
        words[words.index("--llm") + 1] = f"{stand_in.url}/v1"
    if "--top" in words:
        words += ["--preset", "hmm"]


def drafter(doc):
    return doc.meta.get("spanloom", {}).get("labelled_by")


def test_a_language_models_first_draft(follow, language_model):
    people = "岑望舒", "闻澈", "慕砚", "王小兰", "韩沐溪"
    places = "南京", "广州", "杭州", "青崖镇", "深圳", "成都", "西安", "武汉", "长沙"
    docs = [
        Doc(
            f"{who}到了{where}", [Span(0, len(who), "人名"), Span(len(who) + 2, len(who + where) + 2, "地名")]
        )
        for who in people
        for where in places
    ]
    truth = {doc.text: [(span.label, span.text) for span in doc.spans] for doc in docs}
    language_model.answer = lambda request: listing([*truth[request.text], ("地名", "火星")])
    write_texts(docs, "raw.txt")
    correct = corrector(docs)

    def before(words):
        redirect(words, language_model)
        correct(words)
        if words[0] == "train.jsonl":
            words += ["--preset", "crf"]

    follow("docs/language-model.md", before=before)
    assert sorted(request.text for request in language_model.requests) == sorted(truth)
    for name in "draft.jsonl", "train.jsonl":
        assert [spans(doc) for doc in spanloom.read(name)] == [spans(doc) for doc in docs]
    assert {drafter(doc) for doc in spanloom.read("draft.jsonl")} == {"qwen"}
    reviewed = {doc.text for doc in spanloom.read("suspects-done.xlsx")}
    assert 0 < len(reviewed) < len(docs)
    assert {doc.text for doc in spanloom.read("train.jsonl") if not drafter(doc)} == reviewed
    assert set(spanloom.load("model").labels) == {"人名", "地名"}


def test_the_chinese_guide(follow, file, claims, language_model):
    page = "docs/zh/guide.md"
    shown = dict(BLOCK.findall(read(page)))
    file(shown["toml"], "规则.toml")
    file(shown["text"], "标签.txt")
    labels = set(re.findall(r"^(\w+)：", shown["text"], re.M))
    docs = [Doc(doc.text, [span for span in doc.spans if span.label in labels]) for doc in claims[:30]]
    reasons = ["王小兰昨天从南京飞往广州，机票1280元", "李明从北京到上海，高铁票待补"]
    pandas.DataFrame({"提交日期": "2024-03-06", "事由": reasons}).to_excel("报销.xlsx", index=False)
    write_texts(docs[:20], "文本.txt")
    spanloom.write(docs[:12], "已标注.jsonl")  # as the labelling page would
    spanloom.write(docs[20:], "测试.jsonl")
    file(reasons[0], "待处理/三月.txt")

    def before(words):
        redirect(words, language_model)
        if "预标注.jsonl" in words and "model" in words:
            words += ["--preset", "crf"]
        if "疑点-已改.xlsx" in words:
            shutil.copy("疑点.xlsx", "疑点-已改.xlsx")

    printed = follow(page, before=before)
    assert '"text": "北京大学"' in printed.by("tag zh --text")
    assert sheet("脱敏.xlsx")["事由"][1] == "[人名2]从[地名3]到[地名4]，高铁票待补"
    assert "王小兰" in Path("核对.html").read_text("utf-8")
    assert sheet("结果.xlsx")["DATE 标准值"].astype(str)[0] == "2024-03-05"
    roles = sheet("明细.xlsx")
    assert list(roles["到达城市"]) == ["广州", "上海"]
    assert "缺少“金额”" in roles["待复核"][1]
    found = {(span["label"], span["text"]) for span in json.loads(printed.by("规则.toml"))["spans"]}
    assert found == {("PER", "王小兰"), ("费用类型", "住宿费"), ("单号", "BX20240306")}

    assert "行程的起点" in str(language_model.requests[0].body)
    assert [spans(doc) for doc in spanloom.read("预标注.jsonl")] == [spans(doc) for doc in docs[:20]]
    assert set(spanloom.load("model").labels) == labels
    assert "出发城市" in printed.by("evaluate")
    suspects = sheet("疑点.xlsx")
    assert {"可疑度", "疑点"} <= set(suspects)
    assert f"0 changed, {len(spanloom.read('疑点.xlsx'))} confirmed, 0 added" in printed.by("merge")
    assert [spans(doc) for doc in spanloom.read("已复核.jsonl")] == [spans(doc) for doc in docs[:12]]
    assert spanloom.read("已处理/三月.txt.jsonl")[0].text == reasons[0]


def test_the_chinese_advice_on_labelling(follow):
    for name in "甲.jsonl", "乙.jsonl":
        spanloom.write(THREE, name)
    assert "Agreement: F1" in follow("docs/zh/labelling.md").by("--agreement")
    keys = re.findall(r"<kbd>([^<]+)</kbd>", read("src/spanloom/labelling/page/index.html"))
    assert len(keys) > 10
    assert {key for key in keys if f"`{key}`" not in read("docs/zh/labelling.md")} <= {"2"}  # within 1 to 9


def test_the_chinese_install_page(follow):
    name = "docs/zh/install.md"
    page, project = read(name), tomllib.loads(read("pyproject.toml"))["project"]
    assert '"text": "杭州"' in follow(name).by("tag zh")

    files = set(re.findall(r"requirements/\w+\.txt", page))
    assert files
    assert [path for path in files if not (ROOT / path).exists()] == []
    extras = set(project["optional-dependencies"]) - {"dev"}
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.M)) == extras
    assert set(",".join(re.findall(r'\[([\w,]+)\]"', page)).split(",")) <= extras
    assert re.findall(r'"(torch.*?)"', page)[0] in project["dependencies"]
    assert f"Python {project['requires-python'].removeprefix('>=')} " in page
    assert "://" not in page  # addresses are placeholders

    def offline(text):
        return re.findall(r"^pip .*\bwheels\b.*", text, re.M)

    english = offline(read("docs/serving.md"))
    assert len(english) == 4
    assert offline(page)[:4] == english


def test_the_readmes_have_the_same_examples_and_figures():
    def parts(page):
        text = read(page)
        code = [re.sub(r" +# .*", "", block) for _, block in BLOCK.findall(text)]
        rows = re.findall(r"^\|.*?\|(.*\| [\d@].*)", text, re.M)
        return code, [re.findall(r"@\w+|\b\d+(?:[.,]\d+)*", row) for row in rows], text.count("\n## ")

    assert parts("README.zh.md") == parts("README.md")


def test_every_option_that_the_manual_names_exists():
    commands = typer.main.get_command(app).commands.values()
    options = {
        name for each in commands for param in each.params for name in param.opts + param.secondary_opts
    }
    named = set()
    for page in PAGES:
        inline = re.findall(r"`([^`]+)`", BLOCK.sub("", read(page)))
        typed = re.findall(r"\bspanloom (.*)", "".join(block for _, block in BLOCK.findall(read(page))))
        named.update(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(inline + typed)))
    assert len(named) > 50
    assert named - options <= {"--help", "--only", "--no-deps"}  # the benchmarks', and pip's


def test_the_reference_has_every_format_and_reading_option():
    page = read("docs/reference/formats.md").replace("--from sheet", "sheet")
    options = ["--" + field.name.replace("_", "-") for field in dataclasses.fields(ReadOptions)]
    assert [name for name in [*READERS, *options] if f"`{name}" not in page] == ["--format"]  # it is --from


def test_the_references_signatures_are_the_real_ones():
    signatures = re.findall(r"`([\w.]+)\(([^`]+)\)`", read("docs/reference/commands.md"))
    assert len(signatures) > 25
    for name, shown in signatures:
        written = ast.parse(f"lambda {shown.removesuffix(', ...')}: None", mode="eval")
        stated = list(inspect.signature(eval(compile(written, name, "eval"))).parameters.values())
        parameters = inspect.signature(reduce(getattr, name.split("."), spanloom)).parameters
        real = [each.replace(annotation=each.empty) for each in parameters.values() if each.name != "self"]
        assert stated == (real[: len(stated)] if shown.endswith("...") else real), name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_to_pages_and_headings_that_exist():
    links = [
        (page, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`[^`]*`", "", read(page)))
    ]
    assert len(links) > 50
    assert [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readmes_list_every_page():
    for readme in "README.md", "README.zh.md":
        pages = (page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))
        assert [page for page in pages if f"({page})" not in read(readme)] == []


def test_pages_that_the_source_names_exist():
    files = [ROOT / "Dockerfile", *ROOT.glob("src/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", read(file))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
