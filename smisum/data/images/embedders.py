"""What turns pictures into features: the built-in descriptor, or a pretrained network."""

import hashlib
import inspect
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from smisum.core.arrays import Singles
from smisum.core.errors import InputError, listing
from smisum.data.folders import stamp
from smisum.data.images.descriptor import SIDE, describe
from smisum.data.medium import Provenance

if TYPE_CHECKING:
    from PIL.Image import Image
# No code and no pickled weights are fetched or run.
_FILES = ("config.json", "preprocessor_config.json", "*.safetensors", "*.safetensors.index.json")


# Weights that no feature depends on, and that a checkpoint for another task often lacks.
_UNUSED = re.compile(r"^pooler\.|mask_token$|num_batches_tracked$|^text_|^logit_")


class Embedder(Protocol):
    """A function from pictures to their features."""

    @property
    def provenance(self) -> Provenance: ...

    @property
    def side(self) -> int:
        """The fewest pixels that it needs on a picture's shorter side."""

    def __call__(self, images: Sequence["Image"]) -> Singles: ...


class BuiltIn:
    """The built-in descriptor."""

    provenance = Provenance("descriptor-1")
    side = 2 * SIDE

    def __call__(self, images: Sequence["Image"]) -> Singles:
        shape = SIDE, SIDE
        return describe(np.array([np.asarray(image.resize(shape)) for image in images]))


def embedder_for(model: str | None) -> Embedder:
    if model is None:
        return BuiltIn()

    return network(model)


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
    """A pretrained network, from the Hugging Face hub or a local folder."""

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
            with self._refusing("cannot embed images"), import_module("torch").inference_mode():
                inputs = processor(images=list(images), return_tensors="pt")
                return np.asarray(_summary_vectors(model, inputs), dtype=np.float32)

    @contextmanager
    def _refusing(self, problem: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # Each layer of the library has errors of its own.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"model: {self.provenance.model} {problem} ({reason}). Check that smisum's "
                "`models` extra is installed, or use another model."
            ) from error

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        library = import_module("transformers")
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        loaders = import_module("transformers.models.auto.image_processing_auto")
        options = {"trust_remote_code": False}
        with self._refusing("cannot be loaded as an image model"):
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
    """A hub model's folder. A copy that is here already is kept, so features stay comparable."""
    hub = import_module("huggingface_hub")
    try:
        config = hub.try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and _is_whole(folder := Path(config).parent):
            return folder
        return Path(hub.snapshot_download(model, allow_patterns=_FILES))
    except Exception as error:  # The client has errors of its own, and lets others through.
        raise InputError(
            f"model: {model} is not a folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error


def _is_whole(folder: Path) -> bool:
    """Whether a model has weights and its preprocessing, which timm keeps in config.json."""
    has_weights = any(folder.glob("model.safetensors*"))
    is_of_timm = b'"pretrained_cfg"' in (folder / "config.json").read_bytes()
    return has_weights and (is_of_timm or (folder / "preprocessor_config.json").exists())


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
