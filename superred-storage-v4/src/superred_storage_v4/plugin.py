from types import ModuleType

import attrs

from superred import hookimpl
from superred.sdk import Storage


@attrs.frozen
class V4:
    """Stores each experiment as a folder of JSON files, with snapshots of earlier results."""

    def build(self) -> Storage:
        from superred_storage_v4.writer import TreeWriter

        return TreeWriter()

    @staticmethod
    def reader() -> ModuleType:
        """What `superred.core.persistence` reads trees with."""
        from superred_storage_v4 import reader

        return reader


@hookimpl
def superred_storages() -> dict[str, type]:
    return {"v4": V4}
