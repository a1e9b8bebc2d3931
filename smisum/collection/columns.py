"""What each column of a table is for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from smisum.errors import InputError, suggest
from smisum.settings import Settings

LABEL_NAMES = ("label", "class", "target", "labels")


class Columns(Settings, frozen=True):
    id: str | None = None
    features: list[str] | None = None
    """An empty list says that the tags are the features."""
    tags: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Roles:
    """The spec's say about a table's columns."""

    columns: Columns = field(default_factory=Columns)
    reserved: tuple[str, ...] = ()
    """Columns that the spec uses for something else."""
    has_features: bool = True
    """False for a metadata file."""

    @property
    def id(self) -> str:
        return self.columns.id or "id"

    @property
    def tags(self) -> str:
        return self.columns.tags or "tags"

    def never_features(self) -> set[str]:
        """Case-folded names."""
        names = ("id", self.id, self.tags, *LABEL_NAMES, *self.reserved)
        return {name.casefold() for name in names}

    def text_columns(self, names: Iterable[str]) -> list[str]:
        """The columns to keep exactly as typed, so that `007` stays `007`."""
        if not self.has_features:
            return list(names)
        if self.columns.features is not None:
            wanted = {name.casefold() for name in self.columns.features}
            return [name for name in names if name.casefold() not in wanted]
        never = self.never_features()
        return [name for name in names if name.casefold() in never]


def find_column(name: str, names: Collection[str]) -> str | None:
    """The column of that name, in any letter case."""
    if name in names:
        return name
    return next((found for found in names if found.casefold() == name.casefold()), None)


def require_column(name: str, names: Collection[str], place: str) -> str:
    if (found := find_column(name, names)) is None:
        raise InputError(f"{place}: there is no column {name!r}. {suggest(name, names)}")
    return found
