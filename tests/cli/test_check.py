import json

import pytest

GOOD = "岑 B-PER\n舒 I-PER\n到 O\n\n"
BAD = "闻 I-PER\n澈 I-PER\n\n"


def test_notes_pass_and_errors_fail(cli, file):
    train = file(2 * GOOD, "train.txt")
    run = cli("check", train)
    assert (run.status, run.out.splitlines()[-1]) == (0, "0 errors, 2 notes.")
    run = cli("check", train, dev := file(GOOD, "dev.txt"))
    assert run.status == 1
    assert f"{dev}, line 1: '岑舒到' is in both train and dev. Also at {train}, line 1." in run.out
    assert "0.00% of characters are unknown to train" in run.out
    assert cli("check", train, dev, "--ignore", "leaked-text，duplicate").status == 0


def test_the_list_is_capped_unless_all_is_asked_for(cli, file):
    path = file(21 * GOOD)
    assert "and 15 more, which --all lists" in cli("check", path).out
    assert cli("check", path, "--all").out.count("is repeated") == 20


def test_json_has_every_problem_with_its_place(cli, file):
    path = file(21 * GOOD + BAD)
    run = cli("check", path, "--json")
    report = json.loads(run.out)
    assert (run.status, report["ok"], len(report["notes"])) == (1, False, 20)
    assert report["errors"] == [
        {
            "kind": "ill-formed tag sequence",
            "file": str(path),
            "line": 85,
            "message": "I without B (PER, read as IOB2).",
            "related": [],
        }
    ]
    assert report["parts"]["train"]["labels"]["PER"] == {
        "count": 22,
        "shortest": 2,
        "median": 2,
        "longest": 2,
    }


def test_a_fix_lists_every_repair_and_its_output_passes(cli, file, tmp_path):
    run = cli("check", file(21 * GOOD + BAD), "--fix", "-o", tmp_path / "fixed.txt")
    assert (run.status, run.out.count("Dropped."), run.out.count("written well formed")) == (0, 20, 1)
    assert cli("check", tmp_path / "fixed.txt").status == 0


@pytest.mark.parametrize("options", [["--fix"], ["-o", "fixed.txt"], ["--fix", "-o", "-"]])
def test_fix_and_an_output_file_need_each_other(cli, file, options):
    run = cli("check", file(GOOD), *options)
    assert (run.status, run.out) == (1, "")
    assert "--fix" in run.err


def test_markup_and_control_codes_in_the_data_stay_text(cli, file):
    label = "[bold]x\x1b[2J\ud83d"
    path = file(json.dumps({"text": "[/red]", "spans": [[0, 1, label]]}))
    run = cli("check", path)
    assert "[bold]x" in run.out
    assert "\x1b" not in run.out
    assert list(json.loads(cli("check", path, "--json").out)["parts"]["train"]["labels"]) == [label]
