import signal

import psutil
import pytest

import spanloom
from spanloom import SpanloomError, SpanloomWarning
from spanloom.labelling import run
from spanloom.labelling.pool import Pool
from tests.labelling.helpers import GOLD, TEXTS, gold_keys
from tests.waiting import assert_all_end, wait_for

LINES = "\n".join(TEXTS)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pool.txt -o out.jsonl", "say which labels"),
        ("blank.txt -o out.jsonl --labels A", "no text"),
        ("pool.txt -o out.xlsx --labels A", ".jsonl file"),
        ("gold.jsonl -o gold.jsonl", "would overwrite the input"),
        ("pool.txt gold.jsonl -o ./gold.jsonl", "would overwrite the input"),
        (". -o out.jsonl --labels A", "part of the pool"),
        ("pool.txt -o out.jsonl --labels A --preset cfr", "unknown preset"),
        ("pool.txt -o out.jsonl --labels A --excerpt 5", "--excerpt"),
        ("pool.txt -o out.jsonl --labels A --model nowhere", "does not exist"),
    ],
)
def test_refusals(cli, file, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    file(LINES, "pool.txt"), file("\n \n", "blank.txt")
    spanloom.write(GOLD.values(), "gold.jsonl")
    result = cli("label", *words.split(), "--port", 0)
    assert (result.status, message in result.err) == (1, True), result.err
    assert spanloom.read("gold.jsonl") == list(GOLD.values())
    assert not list(tmp_path.glob("out.*"))


def test_other_machines_need_a_key():
    with pytest.raises(SpanloomError, match="SPANLOOM_API_KEY"):
        run._url("192.0.2.1", 8001, None)
    assert run._url("192.0.2.1", 8001, "key") == "http://192.0.2.1:8001"
    assert run._url("::1", 8001, None) == "http://[::1]:8001"


def test_a_fault_late_in_a_large_pool_is_shown():
    def docs():
        yield from GOLD.values()
        raise SpanloomError("line 65 is bad.")

    with pytest.warns(SpanloomWarning, match="only 64 texts"), run._reading_the_rest(pool := Pool(), docs()):
        wait_for(lambda: not pool.reading)
    assert (len(pool), pool.error) == (64, "line 65 is bad.")


def call(client, name, **body):
    return client.post(f"/api/{name}", json={"tab": "a", **body}).raise_for_status().json()


def accept(client, number):
    for _ in range(number):
        task = call(client, "next")["result"]
        call(client, "answer", **task | {"status": "accepted", "spans": gold_keys(task["text"])})


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_stopping_loses_nothing_and_leaves_no_process(command, file, output, stop):
    arguments = file(LINES), "--labels", "PER，LOC", "--preset", "hmm"
    running = command(*arguments)
    with running.client() as client:
        accept(client, 12)
        children = wait_for(psutil.Process(running.process.pid).children)
        running.process.send_signal(stop)
    assert_all_end([*children])
    running.process.wait()
    assert "Traceback" not in running.log.read_text("utf-8")
    assert [doc.spans for doc in spanloom.read(output)] == [GOLD[d.text].spans for d in spanloom.read(output)]
    with command(*arguments).client() as client:
        assert call(client, "hold")["progress"]["accepted"] == 12


@pytest.mark.slow
def test_training_goes_on_after_its_process_has_died(command, file):
    running = command(
        file(LINES), "--labels", file("PER: 人名，不含职务\nLOC", "labels.txt"), "--preset", "hmm"
    )
    with running.client() as client:
        assert call(client, "hold")["progress"]["guidelines"] == "PER: 人名，不含职务"
        wait_for(psutil.Process(running.process.pid).children)[0].kill()
        wait_for(lambda: call(client, "hold")["progress"]["training_error"])
        accept(client, 10)
        wait_for(lambda: call(client, "hold")["progress"]["trained_on"])
        assert call(client, "next")["result"]["spans"]
