"""Base types for everything a spec can set. Settings are immutable and hold no run state."""

from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta, Struct, structs

Whole = Annotated[int, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
NonNegative = Annotated[float, Meta(ge=0, le=1e30)]
UpToOne = Annotated[float, Meta(gt=0, le=1)]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A mapping in a spec."""

    shorthand: ClassVar[str | None] = None
    """The key that a bare value, in place of the mapping, stands for."""

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


class Choice(Settings, frozen=True, tag_field="name"):
    """One of several alternatives, written `name` or `{name: ..., parameter: ...}`."""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)
