"""python -m tests.differential: every arch family, wave size and level, with each installed toolchain."""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from gfxmatrix.toolchains.discovery import installed_toolchains
from tests.differential import maths
from tests.differential.bench import Bench, FailedError, Target
from tests.differential.comparison import Comparison
from tests.differential.programs import Program

ARCHS = {
    "gfx908": (64,),
    "gfx90a": (64,),
    "gfx942": (64,),
    "gfx950": (64,),
    "gfx1030": (32, 64),
    "gfx1100": (32, 64),
    "gfx1201": (32, 64),
}


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--rounds", type=int, default=1, help="programs for each target")
    parser.add_argument("--kernels", type=int, default=6, help="in each program")
    parser.add_argument("--rocm", nargs="+", default=[""], metavar="VERSION", help="only these toolchains")
    parser.add_argument("--arch", nargs="+", default=list(ARCHS), choices=ARCHS)
    parser.add_argument("--level", nargs="+", default=[0, 1, 2, 3], type=int, choices=range(4))
    return parser.parse_args()


def _checks(bench, options):
    """Each check's title and function. The maths library is compiled already, so one level serves for it."""
    machines = [(arch, wave) for arch in options.arch if bench.knows(arch) for wave in ARCHS[arch]]
    seeds = itertools.count(options.seed)
    for _, level in itertools.product(range(options.rounds), options.level):
        comparison = Comparison(bench, Program(next(seeds), options.kernels))
        for target in (Target(*machine, f"-O{level}") for machine in machines):
            yield f"{target}, seed {comparison.program.seed}", lambda c=comparison, t=target: c.differences(t)
    for target in (Target(arch, wave) for arch, wave in machines if wave == ARCHS[arch][0]):
        yield f"{target}, maths library", lambda t=target: maths.differences(bench, t, options.seed)


def main():
    options = _options()
    toolchains = [
        each
        for each in installed_toolchains(None)
        if each.kind == "rocm" and each.version.startswith(tuple(options.rocm))
    ]
    if not toolchains:
        sys.exit("No such ROCm toolchain is installed: gfxmatrix toolchain install rocm5.7")
    folder, ran, failed = Path(tempfile.mkdtemp(prefix="differential-")), 0, 0
    for installed in toolchains:
        (own := folder / installed.version).mkdir(exist_ok=True)
        for title, check in _checks(Bench(installed, own), options):
            try:
                differences = check()
            except FailedError as error:
                differences = [str(error)]
            ran, failed = ran + 1, failed + bool(differences)
            verdict = "FAILED" if differences else "agrees"
            print(f"{installed.title}, {title}: {verdict}", *differences, sep="\n    ", flush=True)
    print(f"{ran - failed} of {ran} checks agree, in {sum(os.times()[:4]):.0f} CPU seconds.")
    if failed or not ran:
        sys.exit(f"The sources and code objects are in {folder}.")
    shutil.rmtree(folder)


main()
