"""A file's digest, read in blocks: a wheel or a build's archive may take gigabytes."""

import hashlib
from pathlib import Path


def file_digest(file: Path) -> str:
    """Empty where there is no such file."""
    if not file.is_file():
        return ""
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
