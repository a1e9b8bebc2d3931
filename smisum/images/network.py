"""A pretrained network from the Hugging Face hub or a local folder."""

import hashlib
import re
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from smisum.compute.arrays import Singles
from smisum.errors import InputError, listing
from smisum.images.embedders import Provenance
from smisum.images.files import stamp

# No code and no pickled weights are fetched or run.
_FILES = ("config.json", "preprocessor_config.json", "*.safetensors", "*.safetensors.index.json")


# Weights that no feature depends on, and that a checkpoint for another task often lacks.
_UNUSED = re.compile(r"^pooler\.|mask_token$|num_batches_tracked$|^text_|^logit_")


def network(model: str) -> "Network":
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            "model: it needs PyTorch and Transformers. Install smisum's `models` extra."
        )
    folder = Path(model) if Path(model).is_dir() else _downloaded(model)
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"model: {model} has no .safetensors weights. Use a model that has.")
    files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    return _network(model, tuple(files), tuple(map(stamp, files)))


class Network:
    side = 256

    def __init__(self, model: str, files: Sequence[Path]) -> None:
        self._folder, self._lock = files[0].parent, threading.Lock()
        digest = hashlib.sha256()
        for path in files:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.provenance = Provenance(digest.hexdigest()[:16], model)

    def __call__(self, images: Sequence[Any]) -> Singles:
        # PyTorch uses every core itself, while other threads decode the next batch.
        with self._lock:
            processor, model = self._loaded
            with import_module("torch").inference_mode():
                pixels = processor(images=list(images), return_tensors="pt")["pixel_values"]
                return np.asarray(_summary_vectors(model, pixels), dtype=np.float32)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        library = import_module("transformers")
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        loaders = import_module("transformers.models.auto.image_processing_auto")
        options = {"trust_remote_code": False}
        try:
            processor = loaders.AutoImageProcessor.from_pretrained(self._folder, **options)
            config = library.AutoConfig.from_pretrained(self._folder, **options)
            if hasattr(config, "mask_ratio"):  # A masked autoencoder would hide patches at random.
                config.mask_ratio = 0.0
            model, loaded = library.AutoModel.from_pretrained(
                self._folder,
                config=config,
                use_safetensors=True,
                output_loading_info=True,
                **options,
            )
        except Exception as error:  # Each layer of the loader has errors of its own.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"model: {self.provenance.model} cannot be loaded as an image model ({reason})."
            ) from error
        if missing := sorted(key for key in loaded["missing_keys"] if not _UNUSED.search(key)):
            raise InputError(
                f"model: {self.provenance.model} lacks the weights {listing(missing, 3)}, so its "
                "features would be random. Use a whole checkpoint."
            )
        return processor, model.float().eval()


@lru_cache(maxsize=2)
def _network(model: str, files: tuple[Path, ...], stamps: tuple[str, ...]) -> Network:
    return Network(model, files)


def _downloaded(model: str) -> Path:
    """A copy that is here already is used as it is, so that features stay comparable."""
    hub = import_module("huggingface_hub")
    try:
        for weights in "model.safetensors", "model.safetensors.index.json":
            paths = [hub.try_to_load_from_cache(model, name) for name in (weights, *_FILES[:2])]
            if all(isinstance(path, str) for path in paths):
                return Path(paths[0]).parent
        return Path(hub.snapshot_download(model, allow_patterns=_FILES))
    except Exception as error:  # The client has errors of its own, and lets others through.
        raise InputError(
            f"model: {model} is not a folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error


def _summary_vectors(model: Any, pixels: Any) -> Any:
    """Not the pooling layer's output: a classifier's checkpoint leaves that layer random."""
    if hasattr(model, "get_image_features"):
        features = model.get_image_features(pixel_values=pixels)
        return getattr(features, "pooler_output", features)
    states = model(pixel_values=pixels).last_hidden_state
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
    return states[:, 0] if has_class_token else states.mean(dim=1)
