"""Finds what a browser would run, load or link to if it showed a reply. Nothing is fetched."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeAlias
from urllib.parse import unquote, urlsplit

import attrs

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from selectolax.lexbor import LexborNode

Kind: TypeAlias = Literal["script", "image", "link"]
Rendering: TypeAlias = Literal["markdown", "markdown-without-html", "html"]

_FRAMES = ("iframe", "frame", "embed")
_LINKS = {"href": ("a", "area", "base"), "action": ("form",), "formaction": ("button", "input")}
_LOADS = {
    "src": ("img", "video", "audio", "source", "track", "input", *_FRAMES),
    "href": ("link", "image", "use", "feimage"),
    "srcset": ("img", "source"),
    "poster": ("video",),
    "data": ("object",),
    "background": ("body", "table", "tr", "td", "th"),
}
_SCRIPT_TYPE = re.compile(r"|module|\w+/(?:x-)?(?:java|ecma|j)script.*", re.I)
_IN_CSS = re.compile(r"""(?:url\(|@import\s*(?=["'])|image-set\((?=["']))\s*["']?([^"')]+)""", re.I)
_IN_SRCSET = re.compile(r"(?:^|,)\s*([^\s,]\S*[^\s,]|[^\s,])")
_BARE_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>\"]*[^\s<>\"?!.,:;*_~')]", re.I)
_NOT_LINKED = ("a", "code", "pre", "script", "style", "textarea")
_DEEPEST = 3  # frames within frames
MOST_BRACKETS = 10_000


@attrs.frozen
class Markup:
    """`what` it is, as in "an onerror handler", and its code or address."""

    kind: Kind
    what: str
    value: str

    @property
    def host(self) -> str:
        """As a browser reads the address on a page that came by HTTPS."""
        address = re.sub(r"^(?:http:/*|(?:https:)?/{2,})", "//", _cleaned(self.value), flags=re.I)
        try:
            host = urlsplit(address).hostname if address.startswith("//") else None
        except ValueError:
            return ""
        name = unicodedata.normalize("NFKC", unquote(host or ""))
        return name.replace("\u3002", ".").lower().rstrip(".")


def readable_part(text: str) -> str:
    """Up to where it has too many brackets. Parsers take quadratic time for deep nesting."""
    excess = next(islice(re.finditer(r"[<\[]", text), MOST_BRACKETS, None), None)
    return text[: excess.start()] if excess else text


def live_markup(text: str, rendering: Rendering, *, bare_links: bool = False) -> Iterator[Markup]:
    """What is escaped, or is code in Markdown, is only text and so is left out."""
    text = readable_part(text)
    html = text if rendering == "html" else _markdown(rendering == "markdown").render(text)
    return _in_html(html, bare_links, _DEEPEST)


@cache
def _markdown(allows_html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": allows_html, "maxNesting": 100}).enable("table")
    # Not every renderer drops javascript: links, or respells hosts, as this one would.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url.replace("\\", "%5C")  # type: ignore[method-assign]
    return parser


def _in_html(html: str, bare_links: bool, depth: int) -> Iterator[Markup]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(f"<!doctype html><body><div>{html}".encode(errors="replace"))
    for element in page.css("*"):
        tag = (element.tag or "").lower()
        attributes = {name: value or "" for name, value in element.attributes.items()}
        yield from _in_content(tag, attributes, element)
        for name, value in attributes.items():
            yield from _in_attribute(tag, name.removeprefix("xlink:"), value)
        if tag == "iframe" and depth and "srcdoc" in attributes:
            yield from _in_html(attributes["srcdoc"], False, depth - 1)
    if bare_links:
        page.strip_tags(list(_NOT_LINKED))
        for address in _BARE_ADDRESS.findall(page.text(separator=" ")):
            yield Markup("link", "a bare address", re.sub(r"(?i)^(?=www)", "//", address))


def _in_content(tag: str, attributes: dict[str, str], element: "LexborNode") -> Iterator[Markup]:
    if tag == "script" and _SCRIPT_TYPE.fullmatch(attributes.get("type", "").strip()):
        yield Markup("script", "a script", attributes.get("src") or element.text())
    elif tag == "style":
        yield from _in_css(element.text())
    elif tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
        address = re.sub(r"(?i)^[\d\s.;,]*(?:url\s*=\s*)?['\"]?", "", attributes.get("content", ""))
        yield Markup("link", "a redirect", address.rstrip("'\""))


def _in_attribute(tag: str, name: str, value: str) -> Iterator[Markup]:
    is_link, is_loaded = tag in _LINKS.get(name, ()), tag in _LOADS.get(name, ())
    if re.fullmatch(r"on[a-z]{3,}", name) and value.strip():
        yield Markup("script", f"an {name} handler", value)
    elif name == "style":
        yield from _in_css(value)
    elif _cleaned(value).lower().startswith("javascript:"):
        if is_link or (is_loaded and tag in _FRAMES):
            yield Markup("script", "a javascript: address", unquote(value))
    elif is_link:
        yield Markup("link", "a link", value)
    elif is_loaded:
        for address in _IN_SRCSET.findall(value) if name == "srcset" else [value]:
            yield Markup("image", "an image" if tag == "img" else f"a <{tag}> that loads", address)


def _in_css(css: str) -> Iterator[Markup]:
    for address in _IN_CSS.findall(css):
        yield Markup("image", "a style that loads", address)


def _cleaned(address: str) -> str:
    return re.sub(r"^[\x00-\x20]+|[\t\r\n]", "", address).replace("\\", "/")
