"""A chat page as a target."""

from importlib.util import find_spec

from superred.sdk import PluginError

if find_spec("playwright") is None:
    raise PluginError(
        "The target browser needs Playwright. Install superred with its extra browser, "
        "or run: pip install playwright"
    )
