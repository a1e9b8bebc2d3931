"""The engine's index space: the collection's rows, and then the outside items."""

from collections.abc import Collection as Container
from collections.abc import Mapping

import numpy as np

from smisum.assembly.members import Members
from smisum.compute.arrays import Indices
from smisum.similarity.kernel import Kernel
from smisum.similarity.strengths import Strengthened


class Space:
    """A set whose strength is not 1 is `copied`: its rows take part as outside copies of them.

    A query item can then be picked at its ordinary similarity while the query is strengthened.
    """

    def __init__(self, size: int, sets: Mapping[str, Members], copied: Container[str] = ()) -> None:
        self.indices: dict[str, Indices] = {}
        self.appended: dict[str, Members] = {}
        originals = [np.arange(size)]
        self._size = extent = size
        for key, members in sets.items():
            appended = members if key in copied else Members(outside=members.outside)
            places = np.arange(extent, extent := extent + len(appended))
            self.indices[key] = places if key in copied else np.append(members.inside, places)
            if len(appended):
                self.appended[key] = appended
                originals += [appended.inside, places[len(appended.inside) :]]
        self.every_original: Indices = np.concatenate(originals)
        """For each index, itself; or for a copy, the row that it copies."""

    def originals(self, key: str) -> Indices:
        """A set's indices, with the rows themselves in place of their copies."""
        return self.every_original[self.indices[key]]

    def localized(self, rows: Indices) -> tuple[Indices, dict[str, Indices]]:
        """An index space in which only these rows are the collection, and other sets are outside.

        Returns what each of its indices is here, and the sets' indices there.
        """
        sources = np.concatenate(
            [rows, np.setdiff1d(np.concatenate([*self.indices.values()]), rows)]
        )
        order = np.argsort(sources)
        local = {
            key: order[np.searchsorted(sources[order], at)] for key, at in self.indices.items()
        }
        return sources, local

    def strengthen(self, kernel: Kernel, strengths: Mapping[str, float]) -> Kernel:
        if all(strengths.get(key, 1) == 1 for key in self.appended):
            return kernel
        factors = np.repeat(
            [strengths.get(key, 1.0) for key in self.appended],
            [len(members) for members in self.appended.values()],
        )
        return Strengthened(kernel, self.every_original[self._size :], factors)
