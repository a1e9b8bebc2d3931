"""Copies of given items in the collection: rows with the same features, id or picture."""

import numpy as np

from smisum.assembly.members import Members
from smisum.assembly.outside import ids_of_outside
from smisum.assembly.space import Space
from smisum.assembly.view import View
from smisum.collection.collection import Collection, comparable
from smisum.collection.copies import near_copies, rounded_copies
from smisum.collection.pictures import Pictures
from smisum.compute.arrays import Indices, Mask, as_indices, dense


def with_copies(members: Members, view: View) -> Indices:
    """The rows that are these items, or copies of them."""
    collection, pictures = view.collection, view.collection.pictures
    view = view.in_space(Space(len(collection), {"originals": members}))
    originals = view.space.indices["originals"]
    found = [members.inside, near_copies(view.points, view.coordinates, originals)]
    if pictures is not None:
        found.append(np.flatnonzero(are_copied_pictures(pictures, members, collection)))
    for items in members.outside:
        found.append(rounded_copies(collection.features, items.features))
        if items.pictures is None:
            found.append(_rows_with_the_same_ids(items, collection))
        elif pictures is not None:  # A file name is no id: every camera has an IMG_0001.
            found.append(as_indices(pictures.rows_of_files(items.pictures.paths)))
    return np.unique(np.concatenate(found))


def are_copied_pictures(pictures: Pictures, originals: Members, collection: Collection) -> Mask:
    found = [pictures.are_copies_of(x.pictures) for x in originals.outside if x.pictures]
    if collection.pictures is not None:
        found.append(pictures.are_copies_of(collection.pictures, originals.inside))
    return np.asarray(np.any(found, axis=0))


def _rows_with_the_same_ids(items: Collection, collection: Collection) -> Indices:
    ids = [*map(comparable, ids_of_outside(items, collection))]
    position_of = {name: at for at, name in enumerate(ids)}
    own = map(comparable, collection.ids or ()) if ids else ()
    pairs = [(row, position_of[name]) for row, name in enumerate(own) if name in position_of]
    rows, positions = np.array(pairs, np.intp).reshape(-1, 2).T
    if ids not in ([*map(str, range(start, start + len(ids)))] for start in (0, 1)):
        return as_indices(rows)
    # Ids that count the rows may be a saved index, so the rows must agree in half their cells too.
    agree = np.isclose(dense(collection.features[rows]), dense(items.features[positions]), 1e-2)
    return as_indices(rows[agree.mean(axis=1) >= 0.5])
