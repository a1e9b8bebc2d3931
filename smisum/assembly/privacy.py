"""The privacy gate: which items are barred, and what an output may say.

It is settled before any objective exists, so it is the same under every function, mode and
optimizer. Whatever goes into a file passes through here first.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from smisum.assembly.copies import are_copied_pictures, with_copies
from smisum.assembly.matching import Matcher
from smisum.assembly.members import Members
from smisum.assembly.outside import ids_of_outside
from smisum.assembly.space import Space
from smisum.assembly.view import View
from smisum.collection.collection import Collection, folded
from smisum.compute.arrays import Floats, Indices, Mask
from smisum.errors import InputError, counted
from smisum.result import Metrics
from smisum.similarity.lookalikes import find_lookalikes
from smisum.spec.item_sets import Items, Private, Rows
from smisum.spec.load import to_plain
from smisum.spec.schema import Spec


class Privacy:
    """With no private set, it bars nothing and lets everything through."""

    def __init__(self, spec: Spec, view: View) -> None:
        self._spec, self._view, self._collection = spec, view, view.collection
        self.is_active = spec.private is not None
        self.members = Members()
        self.is_private: Mask = np.zeros(len(view.collection), dtype=bool)
        """The private items and their copies."""
        self.is_barred: Mask = self.is_private.copy()
        """Those and their look-alikes. They are never picked, named or pictured."""
        self.has_examples = False
        """Whether look-alikes were sought."""
        self.notes: list[str] = []
        self._secret_names: set[str] = set()
        if spec.private is not None:
            self._bar(spec.private)

    @property
    def is_lookalike(self) -> Mask:
        """The barred items that are not private themselves."""
        return self.is_barred & ~self.is_private

    def matcher(self) -> Matcher:
        """For the other sets. Its messages name nothing that is barred."""
        return Matcher(self._spec, self._collection, self.is_barred, self._secret_names)

    def require_public(self, picks: Indices) -> None:
        if barred := int(self.is_barred[picks].sum()):
            raise InputError(
                f"private: this set bars {counted(barred, 'pick')} of the result. Give the set "
                "that the result was made with."
            )

    def public_notes(self, items: Collection) -> list[str]:
        return public_notes(items, has_private=self.is_active)

    def public_metrics(self, metrics: Metrics) -> Metrics:
        """With every digit, trying each row as the private one would find it."""
        exact = metrics.private_representation
        return replace(metrics, private_representation=exact and round(exact, 2))

    def public_marginals(self, marginals: Floats) -> list[float] | None:
        return None if self.is_active else marginals.tolist()

    def is_public(self, items: Collection) -> bool:
        """Whether a file of outside items can be named: it may go by a barred item's name."""
        if not self.is_active:
            return True
        if any(items.source == private.source for private in self.members.outside):
            return False
        if items.pictures is None:
            return not self.is_private[with_copies(Members(outside=(items,)), self._view)].any()
        barred = Members(np.flatnonzero(self.is_barred), self.members.outside)
        return not are_copied_pictures(items.pictures, barred, self._collection).any()

    def public_spec(self, spec: Spec, members: Mapping[str, Members]) -> dict[str, Any]:
        """As plain data, without any mention of a barred item. `members` has each set's items."""
        plain, matcher = to_plain(spec), self.matcher()
        for key, rows in spec.item_sets().items() if self.is_active else ():
            is_secret = key == "private" or not all(map(self.is_public, members[key].outside))
            if (public := None if is_secret else matcher.redacted(rows, key)) == rows:
                continue
            if isinstance(rows, Items):
                del plain[key][rows.used_selectors[0]]
                plain[key] = {"count": len(members[key])} | plain[key]
            elif public is None:  # Where barred items play no part, they are simply left out.
                del plain[key]
            else:
                plain[key] = to_plain(public)
        if spec.private is not None:
            choices = {0: "allow", len(spec.private.parts): "bar"}
            choice = choices.get(len(spec.private.examples()), spec.private.lookalikes)
            plain["private"]["lookalikes"] = choice
        return plain

    def _bar(self, private: Private) -> None:
        matcher = Matcher(self._spec, self._collection)
        for part in private.parts:
            self._require_readable(part)
        members = {id(part): matcher.members(part, "private") for part in private.parts}
        self.members = Members.union(members.values())
        if private.count != self._count_as_spelled(private):
            require_same_set("private", private, self.members)
        names = [*self._collection.failures]
        for part in private.parts:
            names += chain(part.ids or (), part.tags or (), *(part.where or {}).values())
        for items in self.members.outside:
            names += ids_of_outside(items, self._collection)
            self.notes += [f"private: {note}" for note in items.notes if items.pictures]
        self._secret_names = {*map(folded, names)}

        self.is_private[with_copies(self.members, self._view)] = True
        self.is_barred |= self.is_private
        if copies := int(self.is_private.sum()) - len(self.members.inside):
            self.notes.append(f"Left out {counted(copies, 'item')} for copying a private item.")
        if examples := private.examples():
            self._bar_lookalikes([members[id(part)] for part in examples])

    def _count_as_spelled(self, private: Private) -> int | None:
        """For a replay: a result of format 1 did not count a value's other spellings."""
        if private.count is None or not (private.where or private.tags):
            return None
        return len(self.matcher().any_rows(private))

    def _bar_lookalikes(self, parts: list[Members]) -> None:
        space = Space(len(self._collection), {str(at): part for at, part in enumerate(parts)})
        kernel = self._view.in_space(space).unpruned_kernel
        found = find_lookalikes(kernel, [*space.indices.values()], np.flatnonzero(~self.is_private))
        self.has_examples, self.is_barred[found.rows] = True, True
        if self._spec.include is not None:
            included = self.matcher().members(self._spec.include, "include").inside
            self.is_barred[included] = self.is_private[included]
        count = counted(int(self.is_lookalike.sum()), "look-alike")
        what = "their kind" if found.have_a_kind else "close neighbours only, as no kind was found"
        further = " That is the most it may bar, and the kind may reach further."
        self.notes.append(
            f"Left out {count} of the private examples (private.lookalikes: bar): {what}."
            + (further if found.is_cut_short else "")
        )

    def _require_readable(self, private: Rows) -> None:
        """The copies of a picture that cannot be read cannot be found."""
        if not (skipped := self._collection.skipped):
            return
        if len(rows := Matcher(self._spec, skipped).any_rows(private)):
            name = skipped.listed_names(rows[:1].tolist())[0]
            raise InputError(f"private: cannot read the image {name}. Mend or remove it.")


def public_notes(items: Collection, *, has_private: bool) -> list[str]:
    """An image that cannot be read may be a damaged copy of a private one."""
    if not (has_private and items.failures):
        return items.naming_notes
    count = counted(len(items.failures), "image")
    return [f"Skipped {count} that could not be read. `smisum embed` names them.", *items.notes]


def public_error(message: str | None, *, has_private: bool) -> str | None:
    """For a file. An error can come before the private set is known, and name any item."""
    if message is None or not has_private:
        return message
    return "With a private set, the reason goes to standard error only."


def require_same_set(key: str, items: Items, members: Members) -> None:
    """For a set that a result withheld, and that is now given again."""
    if items.count not in (None, len(members)):
        raise InputError(
            f"{key}: this is not the {key} set that the result was made with. Give that one, or "
            f"add --set {key}.count=null."
        )
