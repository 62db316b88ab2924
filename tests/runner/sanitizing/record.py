"""Make fixtures/recorded anew, on an NVIDIA GPU: `python record.py LIBRARY FOLDER`, in examples/sanitizer.

LIBRARY is that example's build. Each file keeps the first reports of one tool on one of its bugs.
"""

import subprocess
import sys
from pathlib import Path

from gfxmatrix.contract.findings import Tool
from gfxmatrix.sanitizing.compute_sanitizer import PROGRAM, command

END_OF_REPORT = "========= \n"
SCENES = {
    "transpose": Tool.RACECHECK,
    "halo_after_barrier": Tool.RACECHECK,
    "output_not_cleared": Tool.INITCHECK,
    "no_guard_for_the_tail": Tool.MEMCHECK,
    "vector_at_odd_column": Tool.MEMCHECK,
    "workspace_regrown": Tool.MEMCHECK,
    "lane_outside_its_mask": Tool.SYNCCHECK,
    "torch": Tool.MEMCHECK,
}

if __name__ == "__main__":
    library, folder = sys.argv[1:]
    for name, tool in SCENES.items():
        code = f"import ctypes; ctypes.CDLL({library!r}).case_{name}(0)"
        if name == "torch":
            code = "import torch; torch.ones(4, device='cuda')"
        log = Path(folder, f"{name}.{tool}.log")
        subprocess.run([*command(PROGRAM, tool, log), sys.executable, "-c", code], check=False)
        reports = log.read_text().partition("\n")[2].split(END_OF_REPORT)[:2]
        text = END_OF_REPORT.join(reports).replace(str(Path.cwd()), "/project")
        lines = text.replace(sys.prefix, "/venv").splitlines(keepends=True)
        log.write_text("".join(lines[:14] + lines[-3:] if name == "torch" else lines))
