import json
import shutil

import pytest

from support.parts import TESTS

RELEASES = sorted((TESTS / "fixtures").glob("release-*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy of what one release recorded, as the working folder."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for name, text in json.loads((tmp_path / "results.json").read_text()).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path
