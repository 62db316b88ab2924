import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def test_the_wheel_holds_the_whole_package_and_needs_no_torch(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
        metadata = wheel.read(next(name for name in names if name.endswith("/METADATA"))).decode()
    files = (
        path for path in (ROOT / "runner/gfxmatrix").rglob("*") if path.is_file() and path.suffix != ".pyc"
    )
    assert {name for name in names if ".dist-info/" not in name} == {
        str(path.relative_to(ROOT / "runner")) for path in files
    }
    needed = [
        line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra ==" not in line
    ]
    assert needed
    assert not [line for line in needed if "torch" in line]
