import re
from pathlib import Path

import numpy as np
import pytest

from spanloom.evaluation.compare.page import write_standings
from spanloom.evaluation.compare.standings import PresetRuns, RunResult, Standings, rank
from spanloom.evaluation.compare.view import cells, recommendation
from spanloom.views.phrases import in_bytes

NAME = "<img src=x>$a^$"


@pytest.fixture(scope="module")
def standings():
    def measured(name, speed, *wrong):
        outcomes = np.array([[[0, 2]] * count + [[1, 0]] * (200 - count) for count in wrong])
        runs = [
            RunResult(Path(), 0, 1 - count / 200, 12.3, speed, 640e6, 98e6, 1_234_567, 4321)
            for count in wrong
        ]
        return PresetRuns(name, [], runs, outcomes)

    presets = [measured("hmm", 9e5, 90), measured(NAME, 5e5, 42), measured("net", 2e5, 38, 40, 42)]
    return Standings(rank(presets, 0), {"train": 1600, "dev": 200, "test": 200}, 200)


def test_the_table_and_the_verdict(standings):
    rows = [cells(standing, standings) for standing in standings.presets.values()]
    assert [row[:2] for row in rows] == [["55.0", "-25.0"], ["79.0", "? -1.0"], ["80.0±1.0", "best"]]
    assert rows[0][2:] == ["12 s", "900k", "640 MB", "98 MB", "1.2M", "4.3 kB"]
    assert "hmm is 25.0 points behind (95% interval: 3" in recommendation(standings)
    assert recommendation(standings).endswith("Use net, until more test data can settle it.")


def two_presets(records, slow_errors, fast_errors):
    def measured(name, speed, wrong):
        outcomes = np.array([[[0, 2]] * wrong + [[1, 0]] * (records - wrong)])
        return PresetRuns(
            name, [], [RunResult(Path(), None, 1 - wrong / records, 1, speed, 1, 1, 1, 1)], outcomes
        )

    presets = [measured("slow", 1, slow_errors), measured("fast", 9, fast_errors)]
    return Standings(rank(presets, 0), {"train": 48, "dev": 6, "test": records}, records)


def test_a_gap_that_few_records_cannot_settle_is_not_called_equal():
    standings = two_presets(13, 2, 3)
    said = recommendation(standings)
    assert re.search(r"fast is 7.7 points behind \(95% interval: [\d.]+ behind to [\d.]+ ahead\)", said)
    assert "With 13 test records there is too little to tell fast from slow" in said
    assert (standings.to_dict()["recommended"], standings.presets["fast"].as_good) == ("slow", False)


def test_a_few_records_that_agree_leave_a_wide_interval():
    fast = two_presets(6, 0, 0).presets["fast"]
    assert fast.difference_interval.low < -0.1 < 0.1 < fast.difference_interval.high
    assert not fast.as_good


def test_a_faster_preset_is_recommended_once_it_is_shown_to_be_as_good():
    standings = two_presets(2000, 200, 203)
    assert cells(standings.presets["fast"], standings)[1].startswith("≈")
    assert recommendation(standings).endswith("Use fast: it is as good, and tags faster.")


def test_a_size_never_rounds_up_to_four_digits():
    assert [in_bytes(size) for size in (0, 999, 9960, 999_600)] == ["0 B", "999 B", "10 kB", "1.0 MB"]


def test_the_page_stands_alone_and_a_presets_name_stays_text(standings, tmp_path):
    write_standings(standings, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<img" not in page
    assert page.count("<script") == 1  # the switch of language
    assert page.count("&lt;img src=x&gt;$a^$</text>") == page.count("<svg") == 6
