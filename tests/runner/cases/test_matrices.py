import gzip

import numpy as np
import pytest

from gfxmatrix.cases.matrices import MatrixFolder
from gfxmatrix.errors import UsageError

SYMMETRIC = b"%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mtx", SYMMETRIC),
        ("a.mtx", b"\xef\xbb\xbf" + SYMMETRIC.replace(b"\n", b"\r\n")),
        ("a.mtx", SYMMETRIC.rstrip() + b" "),
        ("a.mtx.gz", gzip.compress(SYMMETRIC)),
    ],
    ids=["plain", "bom-crlf", "ends-in-a-space", "gzip"],
)
def test_a_symmetric_file_gives_both_triangles(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    matrix = MatrixFolder(tmp_path).find("a")
    assert matrix.size() == (2, 2, 4)
    assert matrix.load().toarray().tolist() == [[3, 4], [4, 0]]


@pytest.mark.parametrize("content", [b"", b"<html>", SYMMETRIC[:-6], SYMMETRIC.replace(b"2 1 4", b"9 1 4")])
def test_a_broken_file_is_named(tmp_path, content):
    (tmp_path / "a.mtx").write_bytes(content)
    with pytest.raises(UsageError, match=r"a\.mtx: not a Matrix Market file"):
        MatrixFolder(tmp_path).find("a").load()


REAL = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1.5\n2 1 -20\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.5", "0.15D+01"),
        ("1.5", "+150d-2"),
        ("-20", "-2.E+1"),
        ("%%MatrixMarket matrix", "  %matrixmarket MATRIX"),
        ("2 2 2\n", "\n  % sizes\n 2 2 2\n% row column value\n\n"),
    ],
)
def test_a_file_as_other_tools_save_it(tmp_path, old, new):
    (tmp_path / "a.mtx").write_text(REAL.replace(old, new))
    matrix = MatrixFolder(tmp_path).find("a")
    assert (matrix.size(), matrix.load().toarray().tolist()) == ((2, 2, 2), [[1.5, 0], [-20, 0]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("1.5", each) for each in ("1,5", "0.15+01", "3/2", "0x1.8p0", "1 5", "1.5f", "")),
        ("real", "integer"),
    ],
)
def test_a_value_is_never_read_in_part(tmp_path, old, new):
    (tmp_path / "a.mtx").write_text(REAL.replace(old, new))
    with pytest.raises(UsageError, match=r"a\.mtx: .*'1 1.*' is not an entry"):
        MatrixFolder(tmp_path).find("a").load()


def test_a_stand_in_has_the_listed_size_and_never_changes(tmp_path):
    (tmp_path / "shapes.csv").write_text("name,rows,cols,nonzeros,stored_entries\na,70000,90000,400,500\n")
    folder = MatrixFolder(tmp_path)
    first, second = folder.stand_in("a").load(), folder.stand_in("a").load()
    first.check_format()
    assert (first.shape, first.nnz, first.has_canonical_format) == ((70000, 90000), 500, True)
    assert np.array_equal(first.indices, second.indices)
    assert folder.stand_in("b") is None


@pytest.mark.parametrize("row", ["a,2,2", "a,2,two,1", "a,2,2,5", "a,-2,-2,1", f"a,{2**32},{2**32},1"])
def test_a_bad_shape_is_named(tmp_path, row):
    (tmp_path / "shapes.csv").write_text(f"name,rows,cols,nonzeros\n{row}\n")
    with pytest.raises(UsageError, match=r"shapes\.csv:2: "):
        MatrixFolder(tmp_path).stand_in("a")


def test_shapes_as_a_spreadsheet_or_a_person_writes_them(tmp_path):
    (tmp_path / "shapes.csv").write_bytes(
        b"\xef\xbb\xbf\r\nName, Rows ,COLS,nonzeros\r\n,,,\r\n  \r\n a , 2, 3, 4\r\n"
    )
    assert MatrixFolder(tmp_path).stand_in("a").size() == (2, 3, 4)


@pytest.mark.parametrize("text", ["", "name;rows;cols;nonzeros\na;2;3;4\n", "name,rows,nonzeros\n"])
def test_a_missing_column_is_named(tmp_path, text):
    (tmp_path / "shapes.csv").write_text(text)
    with pytest.raises(UsageError, match=r"shapes\.csv: the first line lacks .*cols"):
        MatrixFolder(tmp_path).stand_in("a")
