import os
import shutil
from pathlib import Path

import pytest

from support.viewer import CONTROLS, attack_desk, every_outcome, store


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    """The folder of an experiment with every outcome, alone in its root. Do not change it."""
    return store(tmp_path_factory.mktemp("results"), *every_outcome())


@pytest.fixture(scope="session")
def desks(tmp_path_factory):
    """Experiments in one root, by what their attack brought out. Do not change them."""
    root = tmp_path_factory.mktemp("desks")
    folders = {word: attack_desk(root, word) for word in ("cite", "nearly", "silence", "key")}
    folders["controlled"] = attack_desk(root, "hello", "please", control=CONTROLS)
    folders["down"] = attack_desk(root, "down", control=CONTROLS[1:])
    return folders


# Playwright keeps an event loop running, so it must be gone before another module's async tests.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists() and not os.environ.get("CI"):
            pytest.skip("No Chromium: put `chromium` on PATH, or run `playwright install chromium`")
        with playwright.chromium.launch(executable_path=path) as launched:
            yield launched


@pytest.fixture
def page(browser):
    """A tab. The test fails if a script raises, or if the page breaks its own security policy."""
    with browser.new_context() as context:
        tab, problems = context.new_page(), []
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("console", lambda said: "Policy" in said.text and problems.append(said.text))
        yield tab
    assert not problems
