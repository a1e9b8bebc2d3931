"""The spec's sets of items, resolved against the collection, with private items kept out."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from smisum.assembly.matching import Matcher
from smisum.assembly.outside import read_outside, tagged_item
from smisum.collection.collection import Collection
from smisum.collection.columns import Roles
from smisum.collection.copies import find_copies
from smisum.compute.arrays import Indices, Matrix, as_indices, dense
from smisum.compute.points import Points
from smisum.errors import InputError, counted
from smisum.spec.schema import Items, Private, Query, Rows, Spec


@dataclass(frozen=True)
class Members:
    """Rows of the collection, or items from outside it; never both."""

    inside: Indices = field(default_factory=as_indices)
    outside: Collection | None = None

    def __len__(self) -> int:
        return len(self.inside if self.outside is None else self.outside)

    def features(self, collection: Collection) -> Matrix:
        return collection.features[self.inside] if self.outside is None else self.outside.features


class Sets:
    """`spec` is the spec with no entry left that names a private item, `private` itself apart."""

    def __init__(self, spec: Spec, collection: Collection, roles: Roles) -> None:
        self._collection, self._roles = collection, roles
        self.spec = spec
        self.notes: list[str] = []
        self.members = {
            key: Members() for key in ("query", "private", "given", "include", "exclude")
        }
        self.is_private = np.zeros(len(collection), dtype=bool)
        """The private items and their copies."""
        self.digest = ""
        if spec.private is not None:
            self._resolve_private(spec.private)
        matcher = Matcher(collection, self.is_private)
        for key, rows in spec.item_sets().items():
            if key != "private":
                self.members[key] = self._resolve(key, rows, matcher)
        self.notes += dict.fromkeys(matcher.notes)

    @cached_property
    def _barred(self) -> dict[str, Indices]:
        barred = {
            "private, or a copy of a private item": np.flatnonzero(self.is_private),
            "in exclude": self.members["exclude"].inside,
            "in given": self.members["given"].inside,
        }
        if self.spec.query is not None and not self.spec.query.pick:
            barred["in a query with pick: false"] = self.members["query"].inside
        return barred

    @cached_property
    def pickable(self) -> Indices:
        return np.delete(np.arange(len(self._collection)), np.concatenate([*self._barred.values()]))

    def check_feasible(self, budget: int) -> None:
        included = self.members["include"].inside
        for reason, rows in self._barred.items():
            if clashes := len(np.intersect1d(included, rows)):
                raise InputError(
                    f"include: it holds {counted(clashes, 'item')} that cannot be picked, being "
                    f"{reason}. Remove the conflict."
                )
        if len(included) > budget:
            raise InputError(
                f"include: its {len(included):,} items do not fit a budget of {budget:,}. Raise "
                "the budget, or move them to given."
            )
        if not len(self.pickable):
            reasons = ", or ".join(reason for reason, rows in self._barred.items() if len(rows))
            raise InputError(
                f"Nothing is left to pick: every item is {reasons}. Narrow those sets."
            )

    def _resolve_private(self, private: Private) -> None:
        members = self.members["private"] = self._members(
            "private", private, Matcher(self._collection)
        )
        features = members.features(self._collection)
        self.is_private[find_copies(self._collection.features, features)] = True
        self.is_private[members.inside] = True
        if copies := int(self.is_private.sum()) - len(members.inside):
            self.notes.append(f"Left out {counted(copies, 'item')} for copying a private item.")
        self.digest = _digest(features)
        if private.digest not in (None, self.digest) or private.count not in (None, len(members)):
            raise InputError(
                "private: this is not the private set that the result was made with. Give that "
                "one, or remove private.count and private.digest from the spec."
            )

    def _resolve(self, key: str, rows: Rows, matcher: Matcher) -> Members:
        members = self._members(key, rows, matcher)
        if key == "include" or (isinstance(rows, Items) and rows.features is not None):
            return members
        if (public := matcher.redacted(rows, key)) == rows:
            return members
        if public is None and key == "query":
            raise InputError("query: all of it is private, so nothing can match. Narrow private.")
        if key != "exclude":
            self.notes.append(f"{key}: its private items count as private only.")
        self.spec = replace(self.spec, **{key: public})
        return Members() if public is None else self._members(key, public, matcher)

    def _members(self, key: str, rows: Rows, matcher: Matcher) -> Members:
        collection = self._collection
        if isinstance(rows, Items) and rows.features is not None:
            return Members(outside=read_outside(rows.features, collection, self._roles))
        inside = matcher.rows(rows, key)
        if isinstance(rows, Query) and rows.tags is not None:
            if collection.features_are_tags:
                return Members(outside=tagged_item(rows.tags, collection))
            matcher.notes.append("The tags are not the features, so the query is the tagged items.")
        return Members(inside)


def _digest(features: Matrix) -> str:
    """Of the rows' values in any order. A digest of names could be undone by guessing them."""

    def hashes(rows: Matrix) -> Matrix:
        return np.array([hashlib.sha256(row.tobytes()).hexdigest() for row in dense(rows)])

    return hashlib.sha256("".join(sorted(Points(features).map(hashes))).encode()).hexdigest()[:32]
