"""Whole files as bytes. Thousands are read and written, so each takes the fewest system calls."""

import json
import os
from pathlib import Path

from superred.sdk import Json

_BINARY = getattr(os, "O_BINARY", 0)
_CHUNK = 2**16
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def encoded(document: Json) -> bytes:
    return _encode(document).encode("utf-8", "replace")


def read_bytes(path: Path | str) -> bytes:
    chunks = []
    file = os.open(path, os.O_RDONLY | _BINARY)
    try:
        while chunk := os.read(file, _CHUNK):
            chunks.append(chunk)
    finally:
        os.close(file)
    return b"".join(chunks)


def write_bytes(path: Path | str, content: bytes) -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o666)
    try:
        unwritten = memoryview(content)
        while unwritten:
            unwritten = unwritten[os.write(file, unwritten) :]
    finally:
        os.close(file)
