import pytest

import spanloom
from spanloom import SpanloomError


@pytest.fixture
def folder(file, tmp_path):
    for name in ("b.txt", "a.txt", "sub/c.txt", ".hidden", ".git/x", "README.md", "~$lock.xlsx", "d[1].md"):
        file(name, name)
    return tmp_path


def texts(*paths):
    return [doc.text for doc in spanloom.read(paths)]


def test_a_folder_stands_for_its_data_files_in_order(folder):
    assert texts(folder) == ["a.txt", "b.txt", "d[1].md", "sub/c.txt"]


def test_globs_are_expanded_without_a_shell(folder):
    assert texts(folder / "*.txt") == ["a.txt", "b.txt"]
    assert texts(folder / "**" / "c.txt") == ["sub/c.txt"]
    assert texts(folder / "d[1].md", folder / ".hidden") == ["d[1].md", ".hidden"]


def test_nothing_is_read_twice(folder):
    assert texts(folder / "b.txt", folder / "b.txt") == ["b.txt"]
    assert texts(folder / "b.txt", folder / "*.txt", folder / "sub" / ".." / "a.txt") == ["b.txt", "a.txt"]


def test_files_that_only_share_a_name_are_both_read(file):
    paths = [file("一", "a.in"), file("二", "a.out"), file("三", "b.txt"), file("[@四#N*]", "b.ann")]
    assert texts(*paths) == ["一", "二", "三", "四"]


@pytest.mark.parametrize(
    ("name", "cause"), [("none.txt", "does not exist"), ("*.csv", "matches no files"), ("", "no data files")]
)
def test_nothing_to_read_is_an_error(tmp_path, name, cause):
    with pytest.raises(SpanloomError, match=cause):
        spanloom.read(tmp_path / name)
