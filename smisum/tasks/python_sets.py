"""Sets that come from Python as arrays, masks and results, spelled out as a spec records them."""

from typing import Any

import numpy as np

from smisum.core.arrays import stored_entries
from smisum.core.errors import InputError
from smisum.data.collection import Collection
from smisum.data.source import Source
from smisum.spec.item_sets import (
    MAY_BE_EMPTY,
    Ambiguous,
    Given,
    Items,
    Rows,
    flat_entries,
    is_mask,
)
from smisum.spec.load import load_spec
from smisum.spec.schema import Spec
from smisum.tasks.selections import Selection, can_be_read_again, read_selection

_JUDGED_ROWS = 100


def with_sets_spelled_out(spec: Spec, collection: Collection) -> Spec:
    """The spec with indices, ids or outside items in place of each set from Python."""
    sets = {key: spelled_out(rows, key, collection) for key, rows in spec.item_sets().items()}
    named = {name: sets.pop(f"sets.{name}") for name in spec.sets or ()}
    emptied = {key: None for key in MAY_BE_EMPTY if key in sets and sets[key].is_empty}
    return spec.replace(**sets | emptied, sets=named or spec.sets)


def spelled_out[AnySet: Rows](
    rows: AnySet, key: str, collection: Collection, chain: bool = False
) -> AnySet:
    """One set. With `chain`, a result brings along what it was given."""
    chain = rows.chain if isinstance(rows, Given) else chain
    if rows.union is not None:
        return rows.replace(union=[spelled_out(x, key, collection, chain) for x in rows.union])
    if (source := rows.selection) is None or source.data is None:
        return rows
    if isinstance(source, Ambiguous):
        return rows.replace(**{"selection": None} | _meaning(source, rows, key, collection))
    selection = read_selection(source)
    earlier = selection.given if chain else []
    # A private set is never recorded, and the loader has a note for what cannot be brought along.
    if key == "private" or not all(map(can_be_read_again, earlier)):
        return rows
    own = _listed(selection, collection)
    if not earlier:
        return rows.replace(selection=None, **own)
    brought = [load_spec({"given": {"union": [each]}}).given for each in earlier]
    parts = [Items(**own), *(part for each in filter(None, brought) for part in each.parts)]
    return spelled_out(rows.replace(selection=None, union=parts), key, collection, chain)


def _listed(selection: Selection, collection: Collection) -> dict[str, Any]:
    """A selection as `ids` or as `indices`."""
    if selection.ids and collection.ids is not None:
        return {"ids": selection.ids}
    if selection.entries and all(isinstance(entry, str) for entry in selection.entries):
        return {"ids": selection.entries}
    selection.require_same_rows(collection)
    return {"indices": selection.rows(collection).tolist()}


def _meaning(source: Ambiguous, rows: Rows, key: str, collection: Collection) -> dict[str, Any]:
    """The selector that a flat array or list stands for. It is an error if two would fit."""
    plain, is_column = Source(key, data=source.data), getattr(source.data, "ndim", 1) == 2
    data = source.data[:, 0] if is_column else source.data
    entries, are_items = flat_entries(data) or [], is_column and collection.features.shape[1] == 1
    if isinstance(rows, Items) and (are_items or _holds_items(data, entries, key, collection)):
        return {"features": plain}
    if is_mask(entries) and key == "private":
        # It says of every item whether it is private, so it is a list and not examples.
        return {"selection": plain}
    if not is_mask(entries) and len(entries) == len(collection) > 2 and {*entries} <= {0, 1}:
        raise InputError(
            f"{key}: it has a 0 or 1 for each item, so it looks like a mask. Make it boolean."
        )
    # As in a spec's `indices`, a repeat does no harm.
    has_repeats = not is_mask(entries) and len({*entries}) < len(entries)
    data = [*dict.fromkeys(entries)] if has_repeats else data
    return _listed(read_selection(Source(key, data=data)), collection)


def _holds_items(data: Any, entries: list[Any], key: str, collection: Collection) -> bool:
    """Whether the entries are outside items, or one item's features, and cannot name rows."""
    if isinstance(entries[0], str):
        if collection.ids is not None:
            raise InputError(
                f'{key}: this text could be ids or outside items. Write {{"ids": ...}} or '
                '{"features": ...}.'
            )
        return True
    if hasattr(data, "iloc") and data.index.isin(collection.feature_names or ()).any():
        raise InputError(f"{key}: this is one row of a table. Pass a table, as in frame.iloc[[0]].")
    size, width = collection.features.shape
    if width not in (1, len(entries)) or hasattr(data, "get_indexer"):
        return False
    cells = stored_entries(collection.features[:_JUDGED_ROWS])
    if is_mask(entries):
        may_be_item, may_be_rows = bool(np.isin(cells, (0, 1)).all()), len(entries) == size
    else:
        # Repeats are usual among counts, and rare among row numbers.
        are_counts = len({*entries}) < len(entries) and np.array_equal(cells, np.trunc(cells))
        may_be_item = True
        may_be_rows = not (are_counts and width > 1) and all(0 <= x < size for x in entries)
    if may_be_item and may_be_rows:
        selector = "selection" if is_mask(entries) else "indices"
        raise InputError(
            f"{key}: these {len(entries):,} values could name rows, or be an outside item's "
            f'features. Write {{"{selector}": ...}} or {{"features": ...}}.'
        )
    return may_be_item
