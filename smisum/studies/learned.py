"""What `learn` is given and gives back, and the files that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from smisum.core.errors import InputError, listing
from smisum.core.files import check_outputs, require_own, write_whole
from smisum.data.source import NAME, Source
from smisum.spec.load import sources_of, to_plain
from smisum.spec.schema import SET_KEYS, Spec
from smisum.studies.collections import listed_collections, made_out_for
from smisum.tasks.results import pretty_json

if TYPE_CHECKING:
    from smisum.tasks.worth import WorthModel

type Scores = dict[str, float]

_OF_ONE_COLLECTION = "features", "metadata", "images", "references"
_MODEL_MARK = rb'\{\s*"format": \d+,\s*"kind"'


@dataclass(frozen=True, repr=False)
class Learned:
    """A spec that was fitted to reference summaries."""

    keys: dict[str, Any]
    model: WorthModel | None
    """None if there was no gain."""
    scores: dict[str, Scores]
    """Held out: of `learned`, `starting spec`, `random` and `references`."""
    notes: list[str]

    def __repr__(self) -> str:
        return f"Learned(has_gain={self.has_gain}, scores={self.scores['learned']})"

    @property
    def has_gain(self) -> bool:
        return self.model is not None

    @property
    def spec(self) -> dict[str, Any]:
        return self.keys | ({"learned": msgspec.to_builtins(self.model)} if self.model else {})

    def save(self, path: str | Path) -> None:
        """Write the spec, and any model beside it."""
        import yaml

        check_files(path := Path(path), [])
        keys, files = self.keys, dict[Path, str]()
        if self.model is not None:
            keys = keys | {"learned": model_path(path).name}
            files[model_path(path)] = pretty_json(self.model)
        text = yaml.safe_dump(keys, sort_keys=False, allow_unicode=True)
        write_whole(files | {path: f"# Written by smisum learn.\n{text}"})


def model_path(spec: Path) -> Path:
    return spec.with_suffix(".model.json")


def check_files(output: Path, inputs: Sequence[Source]) -> None:
    check_outputs([output, model_path(output)], inputs)
    require_own(model_path(output), _MODEL_MARK)


def specs_for(spec: Spec, collections: Sequence[Any], output: Path | None) -> list[Spec]:
    """The spec made out for each collection, with its own references."""
    named = collections or (spec.features.paths or [spec.features] if spec.features else [])
    sources = listed_collections(named, Path.cwd())
    if len(sources) == 1 and sources[0].several:
        sources = listed_collections(sources[0].several, Path.cwd())
    if not sources:
        raise InputError("learn: name the collections, as files or folders.")
    specs = [made_out_for(spec, source) for source in sources]
    if len(specs) > 1 and (references := spec.references) is not None:
        each = references.summaries.data
        if isinstance(each, Sequence | np.ndarray) and len(each) == len(specs):
            key = references.summaries.key
            own = (references.replace(summaries=Source(key, data=x)) for x in each)
            specs = [x.replace(references=y) for x, y in zip(specs, own, strict=True)]
        elif NAME not in references.summaries.recorded:
            raise InputError(
                f"references: each collection needs its own. Put {NAME} in the path, or in Python, "
                f"give a list of {len(specs):,} lists of summaries."
            )
    if output is not None:
        check_files(output, [source for each in specs for source in sources_of(each)])
    return specs


def portable(spec: Spec) -> tuple[dict[str, Any], list[str]]:
    """A spec's keys that suit any collection and are no defaults; and a note on the others."""
    keys, defaults = to_plain(spec), to_plain(Spec())
    sets = [key for key in SET_KEYS if key in keys]
    kept = {
        x: y
        for x, y in keys.items()
        if y != defaults.get(x) and x not in (*_OF_ONE_COLLECTION, *sets)
    }
    return kept, [
        f"The learned spec has no {listing(sets)}. Give that with each collection."
    ] * bool(sets)
