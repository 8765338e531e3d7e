"""A model's original files, in a folder or on the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

import attrs

_FOLDER_MARKS = ("/", ".", "~")


@attrs.frozen
class Checkpoint:
    """`name` is a folder if there is one of that name, and otherwise an id on the Hub."""

    name: str
    folder: Path | None

    @classmethod
    def named(cls, name: str) -> "Checkpoint":
        path = Path(name).expanduser()
        if name and path.is_dir():
            return cls(name, path.resolve())
        if name.startswith(_FOLDER_MARKS) or path.is_absolute():
            raise ValueError(f"there is no folder {path.absolute()}")
        return cls(name, None)

    def identity(self) -> str:
        """Changes when a folder's model does. Needs no network."""
        if self.folder is None:
            return self.name.lower()
        files = []
        for path in sorted(self.folder.iterdir()):
            if path.suffix in (".json", ".jinja", ".safetensors"):
                files.append((path.name, path.stat().st_size, path.stat().st_mtime_ns))
        return repr((self.folder, files))

    def find(self, file: str) -> Path | None:
        """Where `file` is, once downloaded, if the model has it."""
        if self.folder is None:
            return _download(self.name, file)
        path = self.folder / file
        return path if path.is_file() else None

    def require(self, file: str) -> Path:
        path = self.find(file)
        if path is None:
            raise ValueError(f"it has no {file}")
        return path

    def config(self) -> dict[str, Any]:
        if self.folder is None and not self.find("config.json"):
            raise ValueError(
                "there is no such folder, and no such model with a config.json on Hugging Face "
                "(a private one needs HF_TOKEN)"
            )
        return self.settings("config.json")

    def settings(self, file: str) -> dict[str, Any]:
        return _read_settings(self.require(file))

    def optional_settings(self, file: str) -> dict[str, Any]:
        path = self.find(file)
        return _read_settings(path) if path else {}

    def weights(self) -> list[Path]:
        whole = self.find("model.safetensors")
        if whole:
            return [whole]
        index = self.optional_settings("model.safetensors.index.json")
        if not index:
            raise ValueError("it has no weights in the safetensors format")
        shards = sorted(set(index["weight_map"].values()))
        return [self.require(shard) for shard in shards]


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"its {path.name} is not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"its {path.name} does not hold a JSON object")
    return settings


def _download(model: str, file: str) -> Path | None:
    # File by file: `snapshot_download` uses a thread pool, which would hold up Ctrl-C.
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(model, file))
    except errors.HFValidationError:
        raise ValueError("it is neither a folder nor a Hugging Face id (owner/name)") from None
    except errors.GatedRepoError:
        raise ValueError("it is gated: accept its terms on Hugging Face and set HF_TOKEN") from None
    except errors.RepositoryNotFoundError:
        return None
    except (errors.EntryNotFoundError, errors.HfHubHTTPError) as error:
        # Mirrors of the Hub answer with a bare 404, which the client takes for a failure.
        cause = error.__cause__ or error
        response = getattr(cause, "response", None)
        if response is not None and response.status_code == 404:
            return None
        raise ValueError(f"it could not be downloaded from Hugging Face: {cause}") from None
