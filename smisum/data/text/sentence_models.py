"""Texts as features, by a sentence-transformers model and through a cache."""

from functools import lru_cache
from hashlib import blake2b
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from smisum.core.arrays import Singles
from smisum.core.files import cache_file, cached_arrays, keep_arrays
from smisum.core.tiles import Progress, spans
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

_FILES = (
    "*config*.json",
    "modules.json",
    "[0-9]_*/*.json",
    "[0-9]_*/*.safetensors",
    *WEIGHTS,
    *TOKENIZER,
)
_STEP, _BATCH = 1024, 64


class SentenceModel:
    """A model from the Hugging Face hub or a local folder, with its own pooling and prompts."""

    def __init__(self, model: str, progress: Progress) -> None:
        self._folder, files = model_files(model, _FILES, has_tokenizer, "sentence_transformers")
        self.provenance, self._progress = provenance_of(model, files), progress

    def features(self, texts: list[str], place: str, *, is_query: bool) -> Singles:
        """The texts' features. Those that `place` had before are not embedded again."""
        digests = (
            blake2b(x.encode(), digest_size=16, person=bytes([is_query])).digest() for x in texts
        )
        keys, firsts, inverse = np.unique(np.array([*digests], "S16"), True, True)
        saved = cached_arrays(path := cache_file(place, self.provenance.signature))
        is_known = np.isin(saved.get("keys", keys[:0]), keys)
        done = [(saved["keys"][is_known], saved["features"][is_known])] if is_known.any() else []
        new = np.flatnonzero(~np.isin(keys, saved.get("keys", keys[:0])))
        # A batch is padded to its longest text.
        new = new[np.argsort([len(texts[at]) for at in firsts[new]], kind="stable")]
        try:
            for span in spans(len(new), _STEP) if len(new) else ():
                rows = self._embedded([texts[at] for at in firsts[new[span]]], is_query=is_query)
                done.append((keys[new[span]], rows))
                self._progress(span.stop, len(new))
        finally:  # What was done before a Ctrl-C is kept too.
            known, features = (
                map(np.concatenate, zip(*done, strict=True)) if done else (keys[:0], keys[:0])
            )
            if len(new) and done:
                keep_arrays(path, keys=known, features=features)
        positions = np.argsort(known)[inverse]
        return np.asarray(features[positions])

    def _embedded(self, texts: list[str], *, is_query: bool) -> Singles:
        with refusing(self.provenance.model, "cannot embed text"):
            model = _loaded(self._folder, self.provenance)
            encode = model.encode_query if is_query else model.encode_document
            return np.asarray(encode(texts, batch_size=_BATCH, show_progress_bar=False), np.float32)


@lru_cache(maxsize=2)
def _loaded(folder: Path, provenance: Provenance) -> Any:
    quiet_transformers()
    return import_module("sentence_transformers").SentenceTransformer(
        str(folder), device="cpu", trust_remote_code=False, model_kwargs={"use_safetensors": True}
    )
