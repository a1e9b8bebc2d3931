"""The spec's sets of items, resolved against the collection, and what they leave to pick."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from smisum.assembly.copies import with_copies
from smisum.assembly.members import Members
from smisum.assembly.privacy import Privacy, require_same_set
from smisum.assembly.view import View
from smisum.compute.arrays import Indices
from smisum.errors import InputError, counted
from smisum.result import InHand
from smisum.spec.item_sets import Items
from smisum.spec.schema import Spec


class Sets:
    def __init__(self, spec: Spec, view: View, privacy: Privacy) -> None:
        self._spec, self._view, self._privacy = spec, view, privacy
        self.notes: list[str] = []
        self.members: dict[str, Members] = defaultdict(Members, private=privacy.members)
        """By dotted key. A set that the spec lacks is empty."""
        matcher = privacy.matcher()
        for key, rows in spec.item_sets().items():
            if key == "private":
                continue
            self.members[key] = members = matcher.members(rows, key)
            if isinstance(rows, Items):
                require_same_set(key, rows, members)
            for items in filter(lambda items: items.pictures, members.outside):
                self.notes += [f"{key}: {note}" for note in privacy.public_notes(items)]
        self.notes += matcher.notes

    @cached_property
    def _barred(self) -> dict[str, Indices]:
        privacy = self._privacy
        barred = {
            "private, or a copy of a private item": np.flatnonzero(privacy.is_private),
            "a look-alike of one": np.flatnonzero(privacy.is_lookalike),
            "in exclude": self.members["exclude"].inside,
            "in given": self.members["given"].inside,
        }
        if self._spec.query is not None and not self._spec.query.pick:
            query = self.members["query"]
            # An image from outside may be one of the collection's own files.
            images = Members(outside=tuple(items for items in query.outside if items.pictures))
            copies = [with_copies(images, self._view)] if len(images) else []
            barred["in a query with pick: false"] = np.concatenate([query.inside, *copies])
        return barred

    @cached_property
    def pickable(self) -> Indices:
        everything = np.arange(len(self._view.collection))
        return np.delete(everything, np.concatenate([*self._barred.values()]))

    def in_hand(self) -> InHand | None:
        """The given items, as a result records them."""
        if not len(given := self.members["given"]):
            return None
        rows = given.inside[~self._privacy.is_barred[given.inside]]
        sources = (items.source for items in given.outside if self._privacy.is_public(items))
        return InHand(
            indices=rows.tolist(),
            ids=self._view.collection.ids_of(rows),
            features=[source.recorded for source in sources if source],
        )

    def check_feasible(self, budget: int | None) -> None:
        included = self.members["include"].inside
        for reason, rows in self._barred.items():
            if clashes := int(np.isin(included, rows).sum()):
                raise InputError(
                    f"include: it holds {counted(clashes, 'item')} that cannot be picked, being "
                    f"{reason}. Remove the conflict."
                )
        if budget is not None and len(included) > budget:
            raise InputError(
                f"include: its {len(included):,} items do not fit a budget of {budget:,}. Raise "
                "the budget, or move them to given."
            )
        if self._spec.initial and not np.isin(self.members["initial"].inside, self.pickable).any():
            raise InputError("initial: none of its items can be picked. Remove the key.")
        if not len(self.pickable):
            reasons = ", or ".join(reason for reason, rows in self._barred.items() if len(rows))
            raise InputError(
                f"Nothing is left to pick: every item is {reasons}. Narrow those sets."
            )
