"""One emulator compile: preprocess, rewrite what is not C++, compile.

The build runs `python -m gfxmatrix.emulator.driver SOURCE OBJECT DEPFILE COMPILER FLAG...`.
The compilers inherit its output, and its deadline.
"""

import subprocess
import sys
from pathlib import Path

from gfxmatrix.emulator import lockstep, regions, source, tokens

# An object is stale when the rewriting changes, as it is when a header does.
_REWRITERS = (lockstep, regions, source, tokens)


def compile_source(file: str, obj: str, depfile: str, *compiler: str) -> int:
    preprocess = [*compiler, "-E", "-MD", "-MF", depfile, "-MQ", obj, "-x", "c++", file]
    preprocessed = subprocess.run(preprocess, stdout=subprocess.PIPE, check=False)
    if preprocessed.returncode:
        return 1
    extra = " ".join(str(module.__file__).replace(" ", "\\ ") for module in _REWRITERS)
    Path(depfile).write_bytes(Path(depfile).read_bytes().rstrip() + f" {extra}\n".encode())

    # Latin-1 maps bytes to characters one to one, so source in any encoding passes through unchanged.
    rewritten = source.rewrite(preprocessed.stdout.decode("latin-1")).encode("latin-1")
    quiet = ["-Qunused-arguments"] if "clang" in Path(compiler[0]).name else []  # or it names each -I
    command = [*compiler, *quiet, "-c", "-x", "c++-cpp-output", "-", "-o", obj]
    return int(subprocess.run(command, input=rewritten, check=False).returncode != 0)


if __name__ == "__main__":
    sys.exit(compile_source(*sys.argv[1:]))
