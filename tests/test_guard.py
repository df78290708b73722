"""No command replaces a file that it reads, and a stopped one leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import spanloom
from spanloom import SpanloomError
from tests.helpers import TEXT, THREE
from tests.waiting import wait_for

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")
SPANLOOM = f"{sys.executable} -m spanloom"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def workspace(tmp_path, file, tiny, monkeypatch):
    """A working folder with inputs of every kind."""
    monkeypatch.chdir(tmp_path)
    tiny.save("m")
    for name in "gold.jsonl", "a.xlsx", "parts/train.jsonl", "gold.parquet":
        spanloom.write(THREE * 4, name)
    spanloom.write(THREE, "brat", "brat")
    file(TEXT, "raw.txt"), file("青崖镇", "places.txt"), file("闻澈", "page.html")
    file('[dictionary]\nLOC = { files = ["places.txt"] }', "rules.toml")
    file('"地理" = ["LOC"]', "taxonomy.toml")
    Path("link.jsonl").symlink_to("gold.jsonl")
    Path("twin.jsonl").hardlink_to("gold.jsonl")
    return tmp_path


@pytest.mark.parametrize(
    "line",
    [
        "tag m gold.jsonl -o gold.jsonl",
        "tag m gold.jsonl -o link.jsonl",
        "tag m gold.jsonl -o twin.jsonl",
        "tag m raw.txt gold.jsonl -o parts/../gold.jsonl",
        "tag m parts -o parts/train.jsonl",
        "tag m a.xlsx --wide -o a.xlsx",
        "tag m page.html -o page.html",
        "tag m raw.txt --rules rules.toml -o places.txt",
        "tag m raw.txt --block LOC=places.txt -o places.txt",
        "tag m raw.txt -o m/manifest.json",
        "tag m raw.txt -o m/history.jsonl",
        "convert a.xlsx -o a.xlsx",
        "convert gold.parquet -o gold.parquet",
        "convert brat/0000001.ann -o brat/0000001.txt",
        "convert raw.txt -o m/weights.safetensors",
        "annotate raw.txt --rules rules.toml -o places.txt",
        "annotate raw.txt --rules rules.toml --taxonomy taxonomy.toml -o taxonomy.toml",
        "discover m raw.txt --rules rules.toml -o rules.toml",
        "evaluate m gold.jsonl --dictionary PER=page.html --report page.html",
        "check gold.jsonl --fix -o link.jsonl",
        "split parts/train.jsonl -o parts",
        "merge gold.jsonl a.xlsx -o a.xlsx",
        "audit gold.jsonl --model m -o gold.jsonl",
        "select raw.txt -n 1 --labelled gold.jsonl -o gold.jsonl",
        "drift m gold.jsonl --reference parts --sample 1 -o parts/train.jsonl",
        "vectors raw.txt -o raw.txt",
        "train gold.jsonl --init m -o m",
        "distill m gold.jsonl -o m",
        "optimize m --dev gold.jsonl -o m",
    ],
)
def test_a_command_keeps_its_inputs(cli, workspace, line):
    before, run = contents(workspace), cli(*line.split())
    assert (run.status, "would overwrite" in run.err) == (1, True), run.err
    assert contents(workspace) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda m: spanloom.write(m.tag_many(spanloom.stream("gold.jsonl")), "gold.jsonl"),
        lambda m: spanloom.write(spanloom.tag(m, spanloom.read("a.xlsx")), "a.xlsx", wide=m.labels),
        lambda m: spanloom.write(m.tag_many(doc.text for doc in spanloom.stream("raw.txt")), "raw.txt"),
        lambda m: spanloom.write(spanloom.read("brat"), "brat/0000002.txt"),
        lambda m: spanloom.write(spanloom.read("page.html"), "page.html"),
        lambda m: spanloom.write([m.tag(TEXT)], "m/manifest.json"),
        lambda m: spanloom.write(m.with_rules("rules.toml").tag_many([TEXT]), "places.txt"),
        lambda m: spanloom.write(spanloom.annotate([TEXT], rules="rules.toml"), "places.txt"),
        lambda m: spanloom.select([TEXT], 1, "places.txt", model=m.with_rules("rules.toml")),
        lambda m: spanloom.convert("gold.jsonl", "twin.jsonl"),
        lambda m: spanloom.split(spanloom.read("parts"), output="parts"),
        lambda m: spanloom.select(spanloom.read("raw.txt"), 1, "raw.txt"),
        lambda m: spanloom.train(THREE, init=m, output="m"),
        lambda m: spanloom.optimize(m, "m", THREE),
    ],
)
def test_a_function_keeps_its_inputs(workspace, call):
    before = contents(workspace)
    with pytest.raises(SpanloomError, match="would overwrite"):
        call(spanloom.load("m"))
    assert contents(workspace) == before


def test_any_other_file_is_replaced(cli, workspace):
    spanloom.read("gold.jsonl")
    spanloom.write(THREE, "gold.jsonl")
    assert spanloom.read("gold.jsonl") == THREE
    for output in "gold.jsonl", "m/mine.jsonl", "m/mine.jsonl":
        assert cli("tag", "m", "raw.txt", "-o", output).status == 0
        assert [doc.text for doc in spanloom.read(output)] == [TEXT]


def test_a_model_may_be_trained_again_from_data_in_its_folder(cli, workspace):
    spanloom.write(THREE, "m/train.jsonl")
    assert cli("train", "m/train.jsonl", "--preset", "rules", "-o", "m").status == 0
    spanloom.load("m").with_rules(dictionary={"PER": ["雾书"]}).save("m")
    assert spanloom.read("m/train.jsonl") == THREE
    assert spanloom.load("m").tag("雾书").spans[0].label == "PER"


@pytest.mark.parametrize("redirection", ["-o gold.jsonl < gold.jsonl - ", "gold.jsonl >> gold.jsonl"])
def test_a_redirected_file_is_guarded_too(workspace, redirection):
    before = contents(workspace)
    done = subprocess.run(f"{SPANLOOM} convert {redirection}", shell=True, capture_output=True, text=True)
    assert "would overwrite" in done.stderr
    assert contents(workspace) == before


@pytest.mark.parametrize("redirection", ["/dev/stdout >>", "/dev/fd/3 3>>"])
def test_a_stream_that_is_named_as_a_file_is_appended_to(workspace, redirection):
    subprocess.run(f"{SPANLOOM} convert raw.txt -o {redirection} gold.jsonl", shell=True, check=True)
    assert [doc.text for doc in spanloom.read("gold.jsonl")] == [doc.text for doc in THREE * 4] + [TEXT]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "spanloom", "convert", "-", "-o", "out.jsonl"],
        ["-m", "spanloom", "convert", "-", "-o", "out", "--to", "brat"],
        ["-c", "import spanloom; spanloom.write(spanloom.stream('-'), 'out.jsonl')"],
    ],
)
@pytest.mark.slow
def test_a_stopped_command_leaves_no_draft(tmp_path, arguments, number):
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: list(tmp_path.glob(".*.partial")))
        process.send_signal(number)
        assert process.wait(60) == -number
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="finds the child through /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_comparison_stops_its_training(file, tmp_path, number):
    records = ({"text": f"{TEXT}{n}", "spans": [[0, 3, "PER"]]} for n in range(100))
    data = file("\n".join(map(json.dumps, records)), "data.jsonl")
    endless = ["--preset", "bilstm-crf", "--set", "epochs=100000", "--set", "patience=100000"]
    command = [sys.executable, "-m", "spanloom", "compare", data, "-o", tmp_path / "out", *endless]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        status = Path("/proc", wait_for(children.read_text).split()[0], "status")
        process.send_signal(number)
    wait_for(lambda: not status.exists() or "zombie" in status.read_text())


def test_an_earlier_output_is_replaced_though_it_is_named_like_a_file_of_tags(cli, file):
    source, earlier = file("岑望舒在青崖镇\n", "in.txt"), file("an earlier result\n", "out.txt")
    assert cli("convert", source, "-o", earlier).status == 0
    assert "岑望舒" in earlier.read_text("utf-8")


def test_a_real_file_of_tags_is_never_replaced(cli, file):
    source, tags = file("闻 澈 到\n" * 3, "in.txt"), file("B-PER I-PER O\n" * 3, "out.txt")
    assert "overwrite the input" in cli("convert", source, "-o", tags).err
