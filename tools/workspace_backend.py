"""Hatchling, plus what pip needs to install the workspace's members from their folders.

The members are on no package index. pip resolves dependencies from the metadata prepared here,
so each member's pin becomes its folder's URL. The wheel keeps the plain pins: a path in installed
metadata would break every later `pip install` once the folder is gone.
"""

import re
from pathlib import Path

from hatchling.build import *  # noqa: F403

MEMBER_PIN = re.compile(r"^Requires-Dist: (superred-[\w-]+)(\[[^]]*\])?==[\w.]+", re.MULTILINE)


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    from hatchling.builders.wheel import WheelBuilder

    builder = WheelBuilder(str(Path.cwd()))
    metadata = builder.config.core_metadata_constructor(builder.metadata)
    folder = Path(metadata_directory, f"{builder.artifact_project_id}.dist-info")
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(MEMBER_PIN.sub(_folder_url, metadata), encoding="utf-8")
    return folder.name


def _folder_url(pin):
    name, extras = pin[1], pin[2] or ""
    return f"Requires-Dist: {name}{extras} @ {Path(name).resolve().as_uri()} "
