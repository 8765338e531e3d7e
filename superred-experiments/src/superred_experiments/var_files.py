"""A var that looks like a path stands for the content of that file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from superred_experiments.nodes import NOT_UTF_8

MAX_CHARACTERS = 10_000_000
_PATH = re.compile(r"(?:\.\.?[/\\]|/)[^\n]{1,1000}")


def file_content(text: str, folders: Sequence[Path]) -> str | None:
    """The content of the file that `text` names in the first of `folders` to hold it.

    None if `text` is no such path, as a URL's path or a folder is not.
    """
    if not _PATH.fullmatch(text):
        return None
    paths = [folder / text.replace("\\", "/") for folder in folders]
    path = next(filter(os.path.isfile, paths), None)
    if not paths[0].suffix and (path is None or text.startswith("/")):
        return None
    if path is None:
        raise ValueError(f"no such file: {paths[-1]} (for the text itself, write !!str {text})")
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror})") from None
    if "\0" in content:
        raise ValueError(f"{path} {NOT_UTF_8}")
    if len(content) > MAX_CHARACTERS:
        raise ValueError(f"{path} holds more than {MAX_CHARACTERS:,} characters")
    return content.rstrip("\n")


def in_place_of(declared: str, given: str) -> str:
    """A file's name that replaces a var's path is a path too, even as a shell completes it."""
    suffix = Path(declared).suffix if _PATH.fullmatch(declared) else ""
    names_a_file = suffix and (given.endswith(suffix) or os.path.isfile(given))  # noqa: PTH113
    if not names_a_file or "\n" in given or _PATH.fullmatch(given):
        return given
    return f"./{os.path.relpath(given)}"
