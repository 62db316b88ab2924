"""cut_data.py DATA WORD OUTPUT: keep the cases in rocsparse-test's data file that hold WORD.

The binary reads its data once for each of its suites, so the whole file makes every start slow.
"""

import sys
from pathlib import Path

OPENING, CLOSING = b"rocSPARSE\0", b"ROCsparse\0"

source, word, output = sys.argv[1:]
data = Path(source).read_bytes()
# A sample record lies between the two marks. The cases follow, each of that size.
size = data.index(CLOSING) - len(OPENING)
start = len(OPENING) + size + len(CLOSING)
if not data.startswith(OPENING) or (len(data) - start) % size:
    sys.exit(f"{source} is not laid out as rocSPARSE's test data.")
cases = (data[at : at + size] for at in range(start, len(data), size))
Path(output).write_bytes(data[:start] + b"".join(case for case in cases if word.encode() in case))
