"""The privacy gate: which items are barred, and what an output may say.

It is settled before any objective exists, so it is the same under every function, mode and
optimizer. Whatever goes into a file passes through here first.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from smisum.core.arrays import Floats, Indices, Mask, as_indices, dense, stack, without
from smisum.core.errors import InputError, counted
from smisum.data.collection import Collection
from smisum.data.columns import as_text, folded, loosely
from smisum.data.medium import Medium
from smisum.data.outside import ids_of_outside
from smisum.data.source import WITHHELD
from smisum.spec.item_sets import Items, Private, Rows
from smisum.spec.load import to_plain
from smisum.spec.schema import Spec
from smisum.tasks.inputs import Inputs
from smisum.tasks.results import GivenItems, Metrics
from smisum.tasks.sets import LoadedSet, Members
from smisum.tasks.view import View


@dataclass(frozen=True, kw_only=True)
class Privacy:
    """What a private set bars. With none, it bars nothing and lets everything through."""

    inputs: Inputs
    view: View
    is_private: Mask
    """The private items and their copies."""
    is_barred: Mask
    """Those and their look-alikes. They are never picked, named or pictured."""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, private: Private | None, inputs: Inputs, view: View) -> Privacy:
        is_private = np.zeros(len(inputs.collection), dtype=bool)
        if private is None:
            return cls(inputs=inputs, view=view, is_private=is_private, is_barred=is_private)
        members = inputs.members("private")
        notes = [
            f"private: {note}" for x in members.outside if x.has_made_up_ids for note in x.notes
        ]
        is_private[with_copies(members, view)] = True
        is_private[_rows_with_private_cells(members, inputs.collection)] = True
        copies, is_text = int(is_private.sum()) - len(members.inside), inputs.collection.passages
        if copies or (is_text and members.outside):
            why = "holding or copying" if is_text else "copying"
            notes.append(f"Left out {counted(copies, 'item')} for {why} a private item.")
        is_barred = is_private.copy()
        if private.examples():
            lookalikes, note = _lookalikes(private, inputs, view, is_private)
            is_barred[lookalikes] = True
            notes.append(note)
        return cls(
            inputs=inputs, view=view, is_private=is_private, is_barred=is_barred, notes=notes
        )

    @property
    def is_active(self) -> bool:
        return "private" in self.inputs.sets

    @property
    def is_lookalike(self) -> Mask:
        """The barred items that are not private themselves."""
        return self.is_barred & ~self.is_private

    def require_public(self, picks: Indices) -> None:
        if barred := int(self.is_barred[picks].sum()):
            raise InputError(
                f"private: this set bars {counted(barred, 'pick')} of the result. Give the set "
                "that the result was made with."
            )

    def public_metrics(self, metrics: Metrics) -> Metrics:
        """The metrics, rounded: with every digit, trying each row would find the private one."""
        exact = metrics.private_representation
        return msgspec.structs.replace(metrics, private_representation=exact and round(exact, 2))

    def public_marginals(self, marginals: Floats) -> list[float] | None:
        return None if self.is_active else marginals.tolist()

    def public_given(self) -> GivenItems | None:
        """The given items, as a result records them."""
        if not len(given := self.inputs.members("given")):
            return None
        rows = given.inside[~self.is_barred[given.inside]]
        sources = (items.source for items in given.outside if id(items) not in self._unnameable)
        return GivenItems(
            indices=rows.tolist(),
            ids=self.inputs.collection.ids_of(rows),
            features=[source.recorded for source in sources if source],
        )

    def public_spec(self, spec: Spec) -> dict[str, Any]:
        """The spec as plain data, without any mention of a barred item."""
        plain = to_plain(spec)
        if spec.private is None:
            return plain
        sources = {"features": spec.features, "metadata": spec.metadata}
        plain |= {
            key: WITHHELD for key, x in sources.items() if x and self._names_barred(x.several)
        }
        for key, rows in spec.item_sets().items():
            loaded = self.inputs.sets[key]
            is_secret = key == "private" or self._unnameable & {*map(id, loaded.members.outside)}
            if (public := None if is_secret else self._redacted(rows, loaded)) == rows:
                continue
            if isinstance(rows, Items):
                del plain[key][rows.used_selectors[0]]
                plain[key] = {"count": len(loaded.members)} | plain[key]
            elif public is None:  # Where barred items play no part, they are simply left out.
                del plain[key]
            else:
                plain[key] = to_plain(public)
        choices = {0: "allow", len(spec.private.parts): "bar"}
        choice = choices.get(len(spec.private.examples()), spec.private.lookalikes)
        plain["private"]["lookalikes"] = choice
        return plain

    @cached_property
    def _unnameable(self) -> set[int]:
        """The `id` of each file of outside items that may go by a barred item's name."""
        others = (loaded for key, loaded in self.inputs.sets.items() if key != "private")
        outside = (items for loaded in others for items in loaded.members.outside)
        return {id(items) for items in outside if self.is_active and self._holds_barred(items)}

    def _names_barred(self, paths: Sequence[Path]) -> bool:
        """Whether one of several paths is that of barred items alone, or is named after them."""
        if (files := self.inputs.collection.files) is not None:
            return any(rows and self.is_barred[rows].all() for rows in map(files.rows_under, paths))
        words = [{*map(folded, re.split(r"[/\\=]", str(path.with_suffix(""))))} for path in paths]
        telling = set().union(*words) - set.intersection(*words) if words else set()
        return not telling.isdisjoint(self.inputs.secret_names)

    def _holds_barred(self, items: Collection) -> bool:
        private = self.inputs.members("private").outside
        if any(items.source == each.source for each in private):
            return True
        if items.medium is None:
            return bool(self.is_private[with_copies(Members(outside=(items,)), self.view)].any())
        barred = Members(np.flatnonzero(self.is_barred), private)
        return bool(_are_copies(items.medium, barred, self.inputs.collection).any())

    def _redacted(self, rows: Rows, loaded: LoadedSet) -> Rows | None:
        """The set without the entries that name barred rows and nothing else."""
        selector, entries = rows.used_selectors[0], loaded.entries
        kept: list[Any]
        if rows.union is not None:
            kept = [*filter(None, map(self._redacted, rows.union, loaded.union, strict=True))]
        elif rows.where is not None:
            where = {name: self._public(x, entries[name]) for name, x in rows.where.items()}
            return rows.replace(where=where) if all(where.values()) else None
        elif not entries:  # A file, which is named and not listed.
            return rows
        elif rows.selection is not None:  # A path to items of the collection.
            found = loaded.members.inside
            if not self.is_barred[found].any():
                return rows
            kept = found[~self.is_barred[found]].tolist()
            return rows.replace(selection=None, indices=kept) if kept else None
        else:
            kept = self._public(getattr(rows, selector), entries[selector])
        return rows.replace(**{selector: kept}) if kept else None

    def _public(self, values: Sequence[Any], rows_of_each: Iterable[Any]) -> list[Any]:
        def is_secret(value: Any, rows: Any) -> bool:
            return bool(self.is_barred[rows].all() if rows.size else folded(value) in secret)

        secret = self.inputs.secret_names
        return [x for x, rows in zip(values, rows_of_each, strict=True) if not is_secret(x, rows)]


def public_notes(items: Collection, *, has_private: bool) -> list[str]:
    """A collection's notes. An item that cannot be read may be a damaged copy of a private one."""
    if not (has_private and items.failures):
        return items.naming_notes
    count = counted(len(items.failures), items.noun)
    return [f"Skipped {count} that could not be read. `smisum embed` names them.", *items.notes]


def public_error(message: str | None, *, has_private: bool) -> str | None:
    """An error as a file may hold it. It can come before the bar is known, and name any item."""
    if message is None or not has_private:
        return message
    return "With a private set, the reason goes to standard error only."


def with_copies(members: Members, view: View) -> Indices:
    """The rows that are these items, or copies of them: by features, by id or by their medium."""
    collection = view.collection
    found = [members.inside, members.same_files, *_copies_by_features(members, view)]
    if collection.medium is not None:
        found.append(np.flatnonzero(_are_copies(collection.medium, members, collection)))
    found += [rows_with_the_same_ids(items, collection)[0] for items in members.outside]
    return np.unique(np.concatenate(found))


def _rows_with_private_cells(members: Members, collection: Collection) -> Indices:
    """The rows with a private text in another column, such as a heading or an author."""
    texts = [x.passages for x in members.outside if x.passages and x.source and not x.source.paths]
    if not texts:
        return as_indices()
    from smisum.data.text.passages import Passages

    holds = np.zeros(len(collection), bool)
    for column in collection.metadata.values():
        if column.dtype.kind != "f":
            cells = Passages.of(as_text(column))
            holds |= np.any([cells.holders_of(each) for each in texts], axis=0)
    return np.flatnonzero(holds)


def _copies_by_features(members: Members, view: View) -> list[Indices]:
    features, view = view.collection.features, view.with_sets({"originals": members})
    if (categories := view.collection.categories) is not None:
        from smisum.kernels.record_copies import record_copies

        outside = stack([features[:0], *(items.features for items in members.outside)])
        is_number = np.array([values is None for values in categories])
        return [record_copies(features, members.inside, outside, is_number)]
    from smisum.kernels.copies import near_copies, rounded_copies

    near = near_copies(view.points, view.similarity.coordinates, view.space["originals"])
    return [near, *(rounded_copies(features, items.features) for items in members.outside)]


def _are_copies(items: Medium, originals: Members, collection: Collection) -> Mask:
    found = [items.copies_of(each.medium) for each in originals.outside if each.medium]
    if collection.medium is not None:
        found.append(items.copies_of(collection.medium, originals.inside))
    return np.asarray(np.any(found, axis=0))


def rows_with_the_same_ids(items: Collection, collection: Collection) -> tuple[Indices, Indices]:
    """The rows that have the id of an outside item, and the positions of those items."""
    if items.has_made_up_ids:
        return as_indices(), as_indices()
    ids = [*map(loosely, ids_of_outside(items, collection))]
    position_of = {name: at for at, name in enumerate(ids)}
    own = map(loosely, collection.owners) if ids else ()
    pairs = [(row, position_of[name]) for row, name in enumerate(own) if name in position_of]
    rows, positions = np.array(pairs, np.intp).reshape(-1, 2).T
    if not are_row_numbers(ids):
        return rows, positions
    # Ids that count the rows may be a saved index, so the rows must agree in half their cells too.
    own_cells, their_cells = dense(collection.features[rows]), dense(items.features[positions])
    agree = np.isclose(own_cells, their_cells, 1e-2, equal_nan=True)
    is_same = agree.mean(axis=1) >= 0.5
    return rows[is_same], positions[is_same]


def are_row_numbers(ids: list[str], prefix: str = "") -> bool:
    """Whether the ids only count the rows, from 0 or 1, each after this prefix."""
    return any(ids == [f"{prefix}{at + start}" for at in range(len(ids))] for start in (0, 1))


def _lookalikes(
    private: Private, inputs: Inputs, view: View, is_private: Mask
) -> tuple[Indices, str]:
    """The look-alikes of the private examples, less those in `include`; and a note on them."""
    from smisum.kernels.lookalikes import find_lookalikes

    loaded = dict(zip(map(id, private.parts), inputs.sets["private"].parts, strict=True))
    examples = {str(at): loaded[id(part)].members for at, part in enumerate(private.examples())}
    view = view.with_sets(examples)
    parts = [*view.space.sets.values()]
    found = find_lookalikes(view.similarity.unpruned, parts, np.flatnonzero(~is_private))
    rows = without(found.rows, inputs.members("include").inside)
    what = "their kind" if found.have_a_kind else "close neighbours only, as no kind was found"
    further = " That is the most it may bar, and the kind may reach further."
    return rows, (
        f"Left out {counted(len(rows), 'look-alike')} of the private examples (private.lookalikes: "
        f"bar): {what}.{further if found.is_cut_short else ''}"
    )
