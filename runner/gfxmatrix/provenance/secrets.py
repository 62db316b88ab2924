"""Which variables a result may record, and how secrets are kept out of what it records."""

import os
import re
from collections.abc import Mapping, Sequence

from gfxmatrix.matrix.globs import glob_matches

TUNING_VARIABLES = re.compile(
    r"(HSA|HIP|AMD|GPU|ROCM|ROCBLAS|ROCSPARSE|HIPBLASLT|MIOPEN|CUDA|CUBLAS|CUDNN|NCCL|RCCL|PYTORCH|TORCH|OMP)_\w+"
    r"|(MKL|OPENBLAS)_NUM_THREADS|NVIDIA_TF32_OVERRIDE|LANG|LC_ALL|TZ"
)
"""They change what a GPU library computes, or how."""
_ALSO_RECORDED = re.compile(
    r"ROCR_VISIBLE_DEVICES|LD_(LIBRARY_PATH|PRELOAD)|PYTHON(PATH|HASHSEED|OPTIMIZE|WARNINGS|MALLOC)"
    r"|PYTEST_(ADDOPTS|PLUGINS)|CC|CXX|(C|CXX|CPP|LD|HIP|CUDA)FLAGS|(HIPCC|NVCC)_\w+"
)
_SECRET_WORD = (
    r"token|secret|passw|passphrase|credential|authoriz|cookie|webhook|private|licen[sc]e[_-]?(?:key|file)"
    r"|(?:api|access|ssh|deploy|signing)[_-]?key|(?<![a-z])(?:key|pass|pwd|pat|auth|dsn)(?![a-z])"
)
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_TEXT = re.compile(
    rf"(?:{_SECRET_WORD})[\w-]{{0,40}}[\"']?(?:: ?str)?[ \t]{{0,20}}[:=]|--(?:{_SECRET_WORD})"
    r"|://[^/\s]{1,2000}@|://[^\s?]{1,2000}\?\S|bearer\s|-----BEGIN"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|sk-|pypi-|(?-i:AKIA|ASIA|AIza|eyJ))[\w-]{12}"
    # A long run of mixed case and digits is a key, whatever its name.
    r"|(?-i:(?<![\w+])(?=[\w+]{0,99}[a-z]\d)(?=[\w+]{0,99}\d[A-Z])[A-Za-z0-9+]{24})",
    re.IGNORECASE,
)
_SECRET_FILE = re.compile(
    rf"(^|/)(\.env|\.netrc|\.npmrc|\.pypirc|id_[a-z0-9]+$)|\.(env|pem|p12|pfx)$|{_SECRET_WORD}", re.IGNORECASE
)
_URL_EXTRAS = re.compile(r"(?<=://)\S*@|(?<=\S)[?#]\S*")
_SHORTEST_SECRET = 6


def recordable(variables: Mapping[str, str], extra: Sequence[str] = ()) -> dict[str, str]:
    """Those on the allow-list, to which the globs in `extra` add."""
    return without_secrets(
        {
            name: value
            for name, value in variables.items()
            if TUNING_VARIABLES.fullmatch(name)
            or _ALSO_RECORDED.fullmatch(name)
            or any(glob_matches(pattern, name) for pattern in extra)
        }
    )


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    cleaned = {name: bare_url(value) for name, value in variables.items() if not _SECRET_NAME.search(name)}
    return {name: value for name, value in sorted(cleaned.items()) if not may_hold_secret(value)}


def bare_url(text: str) -> str:
    """Without user, password, query and fragment; and with any bytes that are not UTF-8 replaced."""
    text = os.fsencode(text).decode(errors="replace")
    return _URL_EXTRAS.sub("", text) if "://" in text else text


def may_hold_secret(text: str, file: str = "") -> bool:
    known = (value for name, value in os.environ.items() if name != "PWD" and _SECRET_NAME.search(name))
    return bool(_SECRET_FILE.search(file) or _SECRET_TEXT.search(text)) or any(
        len(value) >= _SHORTEST_SECRET and value in text for value in known
    )
