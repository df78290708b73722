import gzip
import io
import pickle
import struct

import numpy as np
import pytest

from spanloom import SpanloomError
from spanloom.formats.resources.vectors import MAX_LINE, read_vectors, write_vectors

WANT = [("南京", [0.25, -1.5]), ("1999", [1.0, 2.0]), ("the", [0.0, 300.0])]
ROWS = "南京 0.25 -1.5\n1999 1 2\nthe 0 3e2\n"


def binary(entries=WANT, end=b"\n", total=None):
    rows = (token.encode() + b" " + struct.pack("<2f", *vector) + end for token, vector in entries)
    return b"%d 2\n" % (total or len(entries)) + b"".join(rows)


def entries(path, **options):
    return [(token, vector.tolist()) for token, vector in read_vectors(path, **options)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [
        f"3 2\n{ROWS}".encode(),
        ROWS.encode(),
        ROWS.strip().encode(),
        f"3 2\n{ROWS}".replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        f"3 2\n{ROWS}".replace("\n", "\r").replace(" ", "\t").encode(),
        binary(),
        binary(end=b""),
    ],
)
def test_every_layout_gives_the_same_vectors_whatever_the_file_is_called(file, content, pack):
    assert entries(file(pack(content))) == WANT


@pytest.mark.parametrize("token", ["\u3000", "\xa0", "\u2028", "\x85", "\x1c", " ", "new york", "#"])
def test_odd_tokens_are_tokens(file, token):
    assert entries(file(f"2 2\n{token} 1 2\na 3 4\n")) == [(token, [1, 2]), ("a", [3, 4])]
    assert entries(file(f"a 3 4\n{token} 1 2\n")) == [("a", [3, 4]), (token, [1, 2])]


@pytest.mark.parametrize("start", [b"\n", b"1\n", b" ", b"12 "])
def test_binary_numbers_may_look_like_text(file, start):
    vector = list(struct.unpack("<2f", start.ljust(3, b"\x01") + b"\x3f\0\0\x80\x3f"))
    assert entries(file(binary([("a", vector)]))) == [("a", vector)]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_needs_no_option(file, encoding):
    path = file(f"3 2\n{ROWS}".encode(encoding))
    assert entries(path) == WANT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2: 'b' has 1 number after it, not 2"),
        ("a 1 2\nb 1 2 3\n", "line 2: 'b' has 3 numbers after it, not 2"),
        ("2 3\na 1 2\nb 1 2\n", "line 2: 'a' has 2 numbers after it, not 3"),
        ("a,1,2\n", "line 1: 'a,1,2' has 0 numbers"),
        ("a 1,5 2\n", "line 1: '1,5' is not a number"),
        ("a 1 2\nb nan 2\n", "line 2: .* not finite"),
        ("a 1e39 2\n", "line 1: .* not finite"),
        (binary([("a", [0, np.inf])]), "vector 1: .* not finite"),
        (f"4 2\n{ROWS}", "holds 3 vectors, and its header says 4"),
        (binary()[:-4], "vector 3: the file stops short"),
        (binary(total=2), "more than the 2 vectors"),
        (gzip.compress(ROWS.encode(), mtime=0)[:-9], "cut short"),
        (pickle.dumps({}), "pickle.*save_word2vec_format"),
        (b"PK\x03\x04", "Unpack"),
        ("\n", "holds no vectors"),
        pytest.param("a" + " 1" * MAX_LINE, "over the limit", id="long"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(file, content, message):
    with pytest.raises(SpanloomError, match=message):
        entries(file(content))


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.txt.gz", "v.bin.gz"])
def test_what_is_written_reads_back_exactly_here_and_in_gensim(file, name):
    vectors = dict(
        zip(["南", "南京", "a"], np.random.default_rng(0).normal(size=(3, 5)).astype("f4"), strict=True)
    )
    write_vectors(vectors, written := io.BytesIO(), name)
    path = file(written.getvalue(), name)
    assert entries(path) == [(token, vector.tolist()) for token, vector in vectors.items()]
    theirs = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(
        path, binary="bin" in name
    )
    assert theirs["南京"].tolist() == vectors["南京"].tolist()
