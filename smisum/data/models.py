"""Pretrained models: fetching their files, telling them apart, and explaining their failures.

No code and no pickled weights are fetched or run.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from smisum.core.errors import InputError, needs_extra
from smisum.data.folders import stamp
from smisum.data.medium import Provenance

WEIGHTS = "*.safetensors", "*.safetensors.index.json"
TOKENIZER = "*token*.json", "vocab.*", "merges.txt", "*.model"
_LONGEST_TIMEOUT = 1_000_000


def model_files(
    model: str, patterns: Sequence[str], is_whole: Callable[[Path], bool], library: str
) -> tuple[Path, list[Path]]:
    """A model's folder, and its files that fit the patterns."""
    if not (find_spec("torch") and find_spec(library)):
        raise needs_extra("model: it", f"PyTorch and {library}", "models")
    folder = Path(model) if Path(model).is_dir() else _downloaded(model, patterns, is_whole)
    if not any(folder.glob("**/*.safetensors")):
        raise InputError(f"model: {model} has no .safetensors weights. Use a model that has.")
    return folder, sorted({path for pattern in patterns for path in folder.glob(pattern)})


def has_tokenizer(folder: Path) -> bool:
    return (folder / "tokenizer_config.json").exists()


def provenance_of(model: str, files: Sequence[Path]) -> Provenance:
    return Provenance(_signature(tuple(files), tuple(map(stamp, files))), model)


def quiet_transformers() -> Any:
    library = import_module("transformers")
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


@contextmanager
def refusing(model: str | None, problem: str) -> Iterator[None]:
    try:
        yield
    except MemoryError, InputError:
        raise
    except Exception as error:  # Each layer of the libraries has errors of its own.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"model: {model} {problem} ({reason}). Check that smisum's `models` extra is "
            "installed, or use another model."
        ) from error


@lru_cache(maxsize=8)
def _signature(files: tuple[Path, ...], stamps: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _downloaded(model: str, patterns: Sequence[str], is_whole: Callable[[Path], bool]) -> Path:
    """A hub model's folder. A copy that is here already is kept, so features stay comparable."""
    hub = import_module("huggingface_hub")
    # A timeout of weeks, which is set to mean none, overflows in the client.
    settings = import_module("huggingface_hub.constants").__dict__
    settings["HF_HUB_ETAG_TIMEOUT"] = min(settings["HF_HUB_ETAG_TIMEOUT"], _LONGEST_TIMEOUT)
    try:
        config = hub.try_to_load_from_cache(model, "config.json")
        folder = Path(config).parent if isinstance(config, str) else None
        if folder and any(folder.glob("model.safetensors*")) and is_whole(folder):
            return folder
        # What is added to a copy must be of the same revision.
        revision = folder.name if folder else None
        return Path(hub.snapshot_download(model, allow_patterns=patterns, revision=revision))
    except Exception as error:  # The client has errors of its own, and lets others through.
        raise InputError(
            f"model: {model} is not a folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error
