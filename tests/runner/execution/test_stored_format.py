"""Format 1 as it was written when it was released. These files must open whole in every later release."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from gfxmatrix.errors import UsageError
from gfxmatrix.results.store import decode_result, read_cell

FORMAT_1 = Path(__file__).parent / "fixtures/format1"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_a_result_keeps_every_field():
    stored = json.loads((FORMAT_1 / "result.json").read_bytes())
    assert holds(json.loads(msgspec.json.encode(read_cell(FORMAT_1))), stored)


def test_a_journal_gives_each_test_one_outcome_even_with_a_torn_last_line(tmp_path):
    journal = Path(shutil.copy(FORMAT_1 / "journal.jsonl", tmp_path))
    with journal.open("a") as file:
        file.write('{"type":"test","test":{"id":"a.py::test_hangs","sui')
    result = read_cell(tmp_path)

    assert [(test.id, test.outcome) for test in result.tests] == [
        ("a.py::test_done", "passed"),
        ("a.py::test_hangs", "not_run"),
        ("a.py::test_later", "not_run"),
    ]
    assert result.status == "interrupted"
    assert [(each.kind, each.where) for each in result.problems] == [("interrupted", "a.py::test_hangs")]


def test_a_result_as_an_editor_saves_it_opens_alike():
    data = (FORMAT_1 / "result.json").read_bytes()
    assert decode_result(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), "r") == decode_result(data, "r")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b'{"format": 2, "cell": 5}', "Upgrade gfxmatrix"),
        (b'{"format": 1}', "missing required field `cell`"),
        (b'{"format": 1, "started": 1.7e12}', "started"),
        (b'{"format": 1, "shard": [1, 999999999]}', "shard"),
        (b'{"format": 1, "ce', "is not a gfxmatrix result"),
        (b"\xff\xfe", "is not a gfxmatrix result"),
    ],
)
def test_what_cannot_be_read_is_named(data, said):
    with pytest.raises(UsageError, match=f"^r.json .*{said}"):
        decode_result(data, "r.json")
