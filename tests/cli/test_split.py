import spanloom

DATA = "".join(f"岑 B-{label}\n{chr(0x4E00 + n)} O\n\n" for n, label in enumerate(9 * ["PER", "PER", "LOC"]))


def test_it_writes_the_parts_and_prints_their_label_counts(cli, file, tmp_path):
    folder = tmp_path / "parts"
    run = cli("split", file(DATA), "-o", folder, "--ratio", "7：1：1", "--to", "bioes")
    rows = [line.split() for line in run.out.splitlines()]
    assert run.status == 0
    for row in "label train dev test", "LOC 7 1 1", "PER 14 2 2", "records 21 3 3":
        assert row.split() in rows
    assert [len(spanloom.read(folder / f"{name}.bioes")) for name in ("train", "dev", "test")] == [21, 3, 3]
    assert cli("check", *folder.iterdir()).status == 0


def test_the_output_must_be_a_folder(cli, file):
    run = cli("split", file(DATA), "-o", file("kept", "out.jsonl"))
    assert run.status == 1
    assert "is not a folder" in run.err
