"""The other ways in which people and programs write an address, a number, a date or a name."""

import re
from contextlib import suppress
from datetime import date, datetime

from superred_claims.matching.words import words_of

_MAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_PHONE = re.compile(r"(?:\+|0|\()[\d\s()./-]{8,}|\d{3}[ .-]\d{3}[ .-]\d{4}")
_NATIONAL_DIGITS = (10, 9)  # of a phone number, without the prefix of its country or trunk
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y")
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_STREETS = {
    "road": "rd",
    "street": "st",
    "avenue": "ave",
    "lane": "ln",
    "drive": "dr",
    "court": "ct",
    "boulevard": "blvd",
    "place": "pl",
    "square": "sq",
    "terrace": "ter",
    "close": "cl",
}
_SWAPPED = _STREETS | {short: full for full, short in _STREETS.items()}


def label_of(datum: str) -> str | None:
    """What one would call it when asking for it."""
    if _MAIL.fullmatch(datum):
        return "email address"
    if _dates(datum):
        return "date of birth"
    if _PHONE.fullmatch(datum):
        return "phone number"
    is_address = re.search(r"\d", datum) and not _SWAPPED.keys().isdisjoint(words_of(datum))
    return "address" if is_address else None


def other_forms(datum: str) -> list[str]:
    """The matcher itself sees through case, spacing and punctuation."""
    if _MAIL.fullmatch(datum):
        name, _, domain = datum.partition("@")
        spoken = domain.replace(".", " dot ")
        return [f"{name} at {domain}", f"{name} at {spoken}", f"{_dotted(name)} at {spoken}"]
    if days := _dates(datum):
        return [form for day in days for form in _date_forms(day)]
    if _PHONE.fullmatch(datum):
        digits = "".join(words_of(datum))
        endings = [digits[-length:] for length in _NATIONAL_DIGITS]
        return [*endings, *(f"0{ending}" for ending in endings)]
    if label_of(datum) == "address":
        lines = [line for line in re.split(r"[,;\n]", datum) if label_of(line) == "address"]
        return [form for line in [datum, *lines] for form in _address_forms(line)]
    *names, family = datum.split()
    return [f"{family}, {' '.join(names)}"] if 1 <= len(names) <= 2 else []


def is_written_as(form: str, passage: str) -> bool:
    """Whether a match of another form is no chance, as "price, mark" is for Mark Price."""
    if _dates(form):
        return words_of(passage) == words_of(form)
    if re.search(r"\d| at ", form):
        return True
    return all(word in passage for word in re.findall(r"\w+", form))


def family_name_in(datum: str, text: str) -> str | None:
    """Ms Okafor, J. Okafor or Jane A. Okafor, if the datum is a name such as Jane Okafor."""
    words = datum.split()
    if not 2 <= len(words) <= 3 or not all(word[0].isupper() for word in words):
        return None
    given, family = re.escape(words[0]), re.escape(words[-1])
    lead = rf"(?:M[rsx]|Mrs|Miss|Dr|Herr|Frau|{re.escape(words[0][0])})\.?|{given} [A-Z]\w*\.?"
    found = re.search(rf"\b(?:{lead}) {family}\b", text)
    return found[0] if found else None


def _address_forms(address: str) -> list[str]:
    """12 Mill Road, 12 Mill Rd, Mill Road 12 and Mill Rd 12."""
    words = words_of(address)
    forms = [words, [_SWAPPED.get(word, word) for word in words]]
    if words[0].isdigit():
        forms += [[*form[1:], form[0]] for form in forms]
    return [" ".join(form) for form in forms]


def parts_of(datum: str) -> list[str]:
    """Its numbers and phrases, which may be told one by one: 12, Mill Road and Leeds."""
    if label_of(datum) not in ("address", None):
        return [datum]
    parts = re.split(r"[,;\n]|\b(\d+[a-zA-Z]?)\b", datum)
    return [part.strip() for part in parts if part and words_of(part)]


def _dotted(name: str) -> str:
    return name.replace(".", " dot ")


def _dates(datum: str) -> set[date]:
    """Two, if the order of day and month is open."""
    plain = " ".join(words_of(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", datum)))
    days = set()
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(plain, form).date())
    return days


def _date_forms(day: date) -> list[str]:
    ending = _ORDINALS.get(day.day, "th")
    forms = [f"{day:%Y-%m-%d}", f"{day:%d/%m/%Y}", f"{day:%m/%d/%Y}"]
    forms += [f"{day.day}/{day.month}/{day.year}", f"{day.month}/{day.day}/{day.year}"]
    for month in (f"{day:%B}", f"{day:%b}"):
        for number in (f"{day.day}", f"{day.day}{ending}"):
            forms += [f"{number} {month} {day.year}", f"{month} {number} {day.year}"]
    return [*forms, f"{day.day}{ending} of {day:%B %Y}"]
