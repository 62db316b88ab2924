import json
import subprocess
import sys


def cases(*arguments, cwd):
    command = [sys.executable, "-m", "gfxmatrix", "cases", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60)


def test_counts_go_to_stdout_and_warnings_to_stderr(case_file, tmp_path):
    path = case_file("Tests: [{M: [1, 2], category: [stress, quick]}, {filename: [absent], typo: 1}]")
    done = cases(path, "--count", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"quick": 3, "stress": 2})
    assert "unknown key 'typo'" in done.stderr
    assert cases(path, "--count", cwd=tmp_path).stdout.split() == ["quick", "3", "stress", "2", "total", "5"]


def test_listing(case_file, tmp_path):
    path = case_file("Tests: [{M: [2, 3], a_type: i8_r}]")
    assert (
        cases(path, cwd=tmp_path).stdout == "category=quick M=2 a_type=i8_r\ncategory=quick M=3 a_type=i8_r\n"
    )
    listed = json.loads(cases(path, "--json", cwd=tmp_path).stdout)
    assert [(case["M"], case["N"], case["a_type"]) for case in listed] == [(2, 1, "i8_r"), (3, 1, "i8_r")]


def test_a_bad_file_prints_one_message_and_no_cases(case_file, tmp_path):
    for path in case_file("Tests: [{M: 2}, {M: two}]"), tmp_path / "absent.yaml":
        done = cases(path, "--json", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (2, "")
        assert path.name in done.stderr
        assert "Traceback" not in done.stderr
