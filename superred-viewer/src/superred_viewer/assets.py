"""Joins the style sheets and scripts of a page, and allows the page nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files


@cache
def joined(*names: str) -> str:
    """The text of these files of the package, one after the other."""
    return "\n".join((files("superred_viewer") / name).read_text("utf-8") for name in names)


@cache
def policy(style: str, script: str | None = None) -> str:
    """A content security policy under which only this style and this script take effect."""
    rules = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", "img-src data:"]
    rules.append(f"style-src {_hash(style)}")
    if script:
        rules += [f"script-src {_hash(script)}", "connect-src 'self'"]
        rules.append("require-trusted-types-for 'script'")
    return "; ".join(rules)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
