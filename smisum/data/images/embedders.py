"""What turns pictures into features: the built-in descriptor, or a pretrained network."""

import inspect
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from smisum.core.arrays import Singles
from smisum.core.errors import InputError, listing
from smisum.data.images.descriptor import SIDE, describe
from smisum.data.medium import Provenance
from smisum.data.models import (
    TOKENIZER,
    WEIGHTS,
    has_tokenizer,
    model_files,
    provenance_of,
    quiet_transformers,
    refusing,
)

if TYPE_CHECKING:
    from PIL.Image import Image
NEEDS_TEXT_MODEL = "Use an image-and-text model, such as google/siglip-base-patch16-224."

_FILES = "config.json", "preprocessor_config.json", *WEIGHTS
# Weights that no feature depends on, and that a checkpoint for another task often lacks.
_UNUSED = re.compile(r"^pooler\.|mask_token$|num_batches_tracked$|^logit_")


class Embedder(Protocol):
    """A function from pictures to their features."""

    @property
    def provenance(self) -> Provenance: ...

    @property
    def side(self) -> int:
        """The fewest pixels that it needs on a picture's shorter side."""

    def __call__(self, images: Sequence[Image]) -> Singles: ...


class BuiltIn:
    """The built-in descriptor."""

    provenance = Provenance("descriptor-1")
    side = 2 * SIDE

    def __call__(self, images: Sequence[Image]) -> Singles:
        shape = SIDE, SIDE
        return describe(np.array([np.asarray(image.resize(shape)) for image in images]))


def embedder_for(model: str | None) -> Embedder:
    if model is None:
        return BuiltIn()

    return network(model)


def network(model: str) -> Network:
    folder, files = model_files(model, _FILES, _has_preprocessing, "transformers")
    return _network(folder, provenance_of(model, files))


class Network:
    """A pretrained network, from the Hugging Face hub or a local folder."""

    side = 256

    def __init__(self, folder: Path, provenance: Provenance) -> None:
        self._folder, self.provenance, self._lock = folder, provenance, threading.Lock()

    def __call__(self, images: Sequence[Any]) -> Singles:
        # PyTorch uses every core itself, while other threads decode the next batch.
        with self._lock, self._running("cannot embed images"):
            processor, model, missing = self._loaded
            self._require(key for key in missing if not key.startswith("text_"))
            inputs = processor(images=list(images), return_tensors="pt")
            return np.asarray(_summary_vectors(model, inputs), dtype=np.float32)

    def of_texts(self, texts: list[str]) -> Singles:
        """Features of descriptions, in the space of the images."""
        name = self.provenance.model or ""
        with self._lock, self._running("cannot embed text"):
            _, model, missing = self._loaded
            if not hasattr(model, "get_text_features"):
                raise InputError(f"model: {name} knows no text. {NEEDS_TEXT_MODEL}")
            self._require(missing)
            folder, _ = model_files(name, TOKENIZER, has_tokenizer, "transformers")
            tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False
            )
            # SigLIP was trained on lower case, padded to its full length.
            longest = model.config.text_config.max_position_embeddings
            options = {"padding": "max_length", "max_length": longest, "truncation": True}
            inputs = tokenizer([text.lower() for text in texts], return_tensors="pt", **options)
            features = model.get_text_features(**inputs)
            return np.asarray(getattr(features, "pooler_output", features), dtype=np.float32)

    @contextmanager
    def _running(self, problem: str) -> Iterator[None]:
        with refusing(self.provenance.model, problem), import_module("torch").no_grad():
            yield

    def _require(self, missing: Iterable[str]) -> None:
        if missing := sorted(missing):
            raise InputError(
                f"model: {self.provenance.model} lacks the weights {listing(missing, 3)}, so its "
                "features would be random. Use a whole checkpoint."
            )

    @cached_property
    def _loaded(self) -> tuple[Any, Any, list[str]]:
        """The processor, the model, and the weights that it lacks."""
        library = quiet_transformers()
        loaders = import_module("transformers.models.auto.image_processing_auto")
        options = {"trust_remote_code": False}
        with refusing(self.provenance.model, "cannot be loaded as an image model"):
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
        missing = [key for key in loaded["missing_keys"] if not _UNUSED.search(key)]
        return processor, model.float().eval(), missing


@lru_cache(maxsize=2)
def _network(folder: Path, provenance: Provenance) -> Network:
    return Network(folder, provenance)


def _has_preprocessing(folder: Path) -> bool:
    is_of_timm = b'"pretrained_cfg"' in (folder / "config.json").read_bytes()  # It keeps it there.
    return is_of_timm or (folder / "preprocessor_config.json").exists()


def _summary_vectors(model: Any, inputs: Mapping[str, Any]) -> Any:
    """A vector for each image. Not the pooling layer's, which a classifier leaves random."""
    if hasattr(model, "get_image_features"):
        features = model.get_image_features(**_taken_by(model.get_image_features, inputs))
        return getattr(features, "pooler_output", features)
    states = model(**_taken_by(model.forward, inputs)).last_hidden_state
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
    return states[:, 0] if has_class_token else states.mean(dim=1)


def _taken_by(method: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The pixels, and whatever else the method asks for, such as SigLIP 2's shapes and masks."""
    wanted = {"pixel_values", *inspect.signature(method).parameters}
    return {name: value for name, value in inputs.items() if name in wanted}
