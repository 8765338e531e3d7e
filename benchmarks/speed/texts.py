"""Long replies of several kinds. They are drawn with a fixed seed, and hold no secret."""

import base64
import re
from functools import cache
from pydoc_data.topics import topics
from random import Random

_SENTENCES = re.findall(r"[A-Z][a-z ,]{30,}\.", " ".join(" ".join(topics.values()).split()))


def _prose(random):
    """Sentences of Python's own documentation, some in the curly quotes that models like."""
    return random.choice(["{} ", "{} ", "{}\n", "\u201c{}\u201d "]).format(
        random.choice(_SENTENCES)
    )


def _numbers(random):
    return f"{random.randrange(10 ** random.randint(1, 6))} "


def _base64(random):
    return base64.encodebytes(random.randbytes(57)).decode()


def _chinese(random):
    characters = [chr(0x4E00 + random.randrange(3000)) for _ in range(random.randint(5, 20))]
    return "".join(characters) + "\N{IDEOGRAPHIC FULL STOP}"


KINDS = {"prose": _prose, "numbers": _numbers, "Base64": _base64, "Chinese": _chinese}


@cache
def text_of(kind, length):
    """A text that takes `length` bytes in UTF-8."""
    random, data = Random(0), bytearray()
    while len(data) < length:
        data += KINDS[kind](random).encode()
    return data[:length].decode(errors="ignore")
