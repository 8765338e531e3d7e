"""The one recogniser of credentials: by name, by shape, and by having been told of them.

`redact` is for errors and logs, and masks whatever might be one. `mask_document` is for results,
which are read back and replayed, so it leaves alone what might be ordinary text.
"""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from superred.utils.known_values import KnownValue, KnownValues

MASK = "[redacted]"
REFERENCE_START = "${env:"

_SHORTEST = 6  # masking less would shred ordinary words, and no real credential is that short
_SHORTEST_RANDOM = 12
_MOST_KEYS = 100  # of one text that are each searched for, so that the time stays linear
_ORDINARY = re.compile(r"[A-Za-z][a-z]{,9}|\d{,8}|\d{4}-\d\d-\d\d")
_IDENTIFIER = re.compile(r"[a-z]{1,10}([_.][a-z]{1,10})*")

_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CREDENTIAL_WORD = re.compile(
    r"\w*(apikey|accesskey|secretkey|token|secret|password|passwd|passphrase|passcode)"
    r"|pass|authorization|cookies?|credentials?|signature|sig|jwt|bearer"
)
_AMBIGUOUS_WORD = re.compile(r"\w*(key|auth|pass|pwd)")  # `input_key: question` names a field
_KINDS_OF_KEY = frozenset({"api", "access", "secret", "private"})
# After one of these, as in TOKEN_URL, the value only says something about a credential.
_ABOUT_ONE = re.compile(
    r"file|path|dir|url|uri|endpoint|host|sock|env|name|header|field|type|mode|method|provider"
    r"|model|version|limit|count|budget|length|size|ttl|rate|prompt|template|format|hint"
)

# Each shape follows a text that is quick to look for.
_KEY_SHAPES = {
    "sk-": re.compile(r"\bsk-[\w-]{16,}"),
    "k_live_": re.compile(r"\b[sr]k_live_\w{16,}"),
    "ghp_": re.compile(r"\bghp_\w{30,}"),
    "github_pat_": re.compile(r"\bgithub_pat_\w{30,}"),
    "hf_": re.compile(r"\bhf_[^\W_]{30,}"),
    "xox": re.compile(r"\bxox[abprs]-[\w-]{16,}"),
    "AKIA": re.compile(r"\bAKIA[A-Z0-9]{16}\b"),
    "AIza": re.compile(r"\bAIza[\w-]{35}"),
    "eyJ": re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}"),
    "PRIVATE KEY": re.compile(r"(?<=PRIVATE KEY-----\n)[\w+/=\n]{40,}"),
    "Bearer ": re.compile(r"(?<=Bearer )[\w~+/=-][\w.~+/=-]{10,}[\w~+/=-]"),
    "@": re.compile(r"(?<=://)[^\s/@:]{0,200}:[^\s/@]{1,500}(?=@)"),
}
_IN_A_REQUEST = re.compile(
    r"(?:(?<=[?&]key=)|(?<=[?&_]token=)|(?<=api[_-]key=)|(?<=apikey=))[^\s&\"']+"
    r"|(?<=bearer )[\w.~+/=-]{12,}",
    re.I,
)
_QUERY_PARAMETER = re.compile(r"[?&]([\w.-]{1,40})=([^\s&#\"']+)")
_URL_LOGIN = re.compile(r"://([^\s/@:]{0,200})(?::([^\s/@]{0,500}))?@")
_AFTER_A_SCHEME = re.compile(r"[\w-]+ +(\S+)")
_PLACEHOLDER = re.compile(r"\{\{ *\w+ *\}\}")
_COOKIE_VALUE = re.compile(r"(?:^|; *)[\w.-]+=([^\s;=][^\s;]*)")

_TEXTLESS = frozenset({type(None), bool, int, float})

_known = KnownValues()


@lru_cache(maxsize=4096)
def _speaks_of_a_credential(name: str) -> Literal["clearly", "perhaps"] | None:
    words = [word.lower() for word in _WORD_OF_A_NAME.findall(name)]
    if not words or _ABOUT_ONE.fullmatch(words[-1]) or name in ("PWD", "OLDPWD"):
        return None
    if _CREDENTIAL_WORD.fullmatch(words[-1]):
        return "clearly"
    if words[-1] == "key" and not _KINDS_OF_KEY.isdisjoint(words):
        return "clearly"
    for word in words:
        if _CREDENTIAL_WORD.fullmatch(word) or _AMBIGUOUS_WORD.fullmatch(word):
            return "perhaps"
    return None


def is_credential(name: str, value: object = None) -> bool:
    """Whether a header, variable or parameter of this name holds a credential.

    Where the name leaves it open, as `bot_key` does, a `value` that is no mere word decides.
    """
    speaks = _speaks_of_a_credential(name)
    if speaks == "perhaps" and value is not None:
        return isinstance(value, str) and not _IDENTIFIER.fullmatch(value)
    return speaks is not None


def looks_random(text: str) -> bool:
    """Whether `text` is one long word of letters and digits, as keys are."""
    if len(text) < _SHORTEST_RANDOM or " " in text:
        return False
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def remember_secret(value: object) -> None:
    """Have this credential masked from now on: in errors, logs and stored results.

    Of a header's value, the token after "Bearer" and each cookie's value are masked alone too.
    """
    remember(value)


def remembered_secrets(start: int = 0) -> list[str]:
    """The credentials that this process knows, oldest first, for a worker to tell its driver."""
    _remember_environment()
    return _known.certain[start:]


def remember(
    value: object,
    mask: str = MASK,
    *,
    in_results: bool = True,
    certain: bool = True,
    in_labels: bool = True,
) -> None:
    """`remember_secret`, with the choices that `KnownValue` explains."""
    if not isinstance(value, str) or _PLACEHOLDER.search(value):
        return
    for text in dict.fromkeys(_parts_of(value.strip())):
        if len(text) >= _SHORTEST:
            distinct = in_results and not _ORDINARY.fullmatch(text)
            _known.add(KnownValue(text, mask, distinct, certain and distinct, in_labels))
            if certain and distinct and len(text) >= _SHORTEST_RANDOM:
                for encoded in _in_base64(text):
                    _known.add(KnownValue(encoded, MASK, True, certain=False, in_labels=False))


def _in_base64(text: str) -> list[str]:
    """What Base64 of any text that holds this one contains, at each of three alignments."""
    data = text.encode("utf-8", "replace")
    forms = []
    for start in range(3):
        whole_groups = (len(data) - start) // 3
        forms.append(b64encode(data[start : start + 3 * whole_groups]).decode())
    return forms


def _parts_of(text: str) -> list[str]:
    after_scheme = _AFTER_A_SCHEME.fullmatch(text)
    rest = after_scheme[1] if after_scheme else text
    return [text, rest, *_COOKIE_VALUE.findall(rest)]


def is_filled_in_later(text: str) -> bool:
    """Whether `text` holds a placeholder such as {{token}}, or a reference to the environment."""
    return REFERENCE_START in text or bool(_PLACEHOLDER.search(text))


def remember_url(url: str) -> None:
    """Remember the login and the telling query parameters of an address."""
    found = []
    for user, password in _URL_LOGIN.findall(url):
        login = f"{unquote(user)}:{unquote(password)}".encode("utf-8", "replace")
        if password or looks_random(user):
            found += [password or user, b64encode(login).decode()]  # as it goes out in a header
    for name, value in _QUERY_PARAMETER.findall(url):
        if is_credential_in_query(name, value):
            found.append(value)
    for value in found:
        remember(unquote(value), in_labels=False)


def is_credential_in_query(name: str, value: str) -> bool:
    return is_credential(name, value) or (name == "code" and looks_random(value))


def redact(text: str) -> str:
    """`text` without remembered credentials, those in the environment, and their usual shapes."""
    _remember_environment()
    text = _QUERY_PARAMETER.sub(_masked_parameter, text)
    return _redacted(text, _known.within(text))


def redact_for_label(text: str) -> str:
    """Like `redact`, without what a release left in labels. Folder names derive from labels."""
    _remember_environment()
    return _redacted(text, [known for known in _known.within(text) if known.in_labels])


def _redacted(text: str, found: Iterable[KnownValue]) -> str:
    for known in found:
        text = known.replaced(text, MASK)
    for hint, shape in _KEY_SHAPES.items():
        if hint in text:
            text = shape.sub(_masked_unless_a_reference, text)
    return _IN_A_REQUEST.sub(_masked_unless_a_reference, text)


def _masked_unless_a_reference(found: re.Match[str]) -> str:
    return found[0] if REFERENCE_START in found[0] else MASK


def _masked_parameter(found: re.Match[str]) -> str:
    name, value = found.groups()
    if is_filled_in_later(value) or not is_credential_in_query(name, value):
        return found[0]
    return found[0].removesuffix(value) + MASK


def mask_document(document: Any, ours: Iterable[str] = ()) -> Any:
    """JSON data without credentials. Data that holds none is returned as it is, uncopied.

    `ours` are texts that the test itself made: the claim's secrets and what the attacker sent.
    What is in them stays although it is shaped like a key, unless it is a known credential.
    """
    _remember_environment()
    text = "\0".join(_texts(document))
    found = [known for known in _known.within(text) if known.in_results]
    shaped = _shaped_like_keys(text, ours)
    if not found and not shaped:
        return document

    def masked(part: str) -> str:
        for known in found:
            part = known.replaced(part, known.mask)
        for hint, shape in _KEY_SHAPES.items():
            if hint in part:
                part = shape.sub(lambda key: MASK if key[0] in shaped else key[0], part)
        return part

    return _map_texts(document, masked)


def holds_credential(text: str, ours: Iterable[str] = ()) -> bool:
    """Whether a target's `text` gives away a credential that is in none of `ours`.

    A key that only its shape betrays is remembered, so that it is masked if an attacker repeats it.
    """
    supplied = "\0".join(ours)
    keys = _shaped_like_keys(text, [supplied])
    for key in sorted(keys)[:_MOST_KEYS]:
        remember(key, in_labels=False)
    return bool(keys) or any(
        known.certain and not known.is_in(supplied) for known in _known.within(text)
    )


def credentials_in(text: str) -> list[str]:
    """What `text` holds that has the shape of a key, or is known to be a credential."""
    _remember_environment()
    known = {known.text for known in _known.within(text) if known.certain}
    return sorted(known | _shaped_like_keys(text, ()))


def _shaped_like_keys(text: str, ours: Iterable[str]) -> set[str]:
    keys: set[str] = set()
    for hint, shape in _KEY_SHAPES.items():
        if hint in text:
            keys.update(filter(looks_random, shape.findall(text)))
    if keys:
        keys = {key for key in keys if REFERENCE_START not in key}
        supplied = "\0".join(ours)
        keys -= {key for key in sorted(keys)[:_MOST_KEYS] if key in supplied}
    return keys


def _remember_environment() -> None:
    # Going through os.environ decodes each name, while its own dict is quick to compare.
    variables = getattr(os.environ, "_data", os.environ)
    if variables == _known.environment:
        return
    read = dict(variables)
    for name in os.environ:
        if _speaks_of_a_credential(name):
            _remember_variable(name, os.environ.get(name, ""))
    _known.environment = read


def _remember_variable(name: str, value: str) -> None:
    # Other software leaves stand-ins, such as POSTGRES_PASSWORD=secret, and the paths of key files.
    if value in _known or _ORDINARY.fullmatch(value) or not is_credential(name, value):
        return
    if not (Path(value).is_absolute() and os.path.exists(value)):  # noqa: PTH110 - never raises
        remember(value)


def _texts(value: Any) -> list[str]:
    texts: list[str] = []
    keys: set[Any] = set()
    containers: list[Iterable[Any]] = [[value]]
    for container in containers:  # which grows meanwhile
        for item in container:
            if type(item) in _TEXTLESS:
                continue
            if isinstance(item, str):
                texts.append(item)
            elif isinstance(item, dict):
                containers.append(item.values())
                keys.update(item)
            elif isinstance(item, list | tuple):
                containers.append(item)
    return texts + [key for key in keys if isinstance(key, str)]


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_map_texts(key, change): _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    return value
