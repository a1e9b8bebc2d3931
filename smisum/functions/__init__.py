"""Set functions, and the measures that wrap them. `FunctionSettings` here are found unasked."""

from importlib import import_module
from pkgutil import iter_modules

from smisum.functions.ground import FunctionSettings


def discover() -> list[type[FunctionSettings]]:
    """The settings of every function in this package, by name."""
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    return sorted(_named(FunctionSettings), key=lambda each: str(each.__struct_config__.tag))


def _named(base: type[FunctionSettings]) -> list[type[FunctionSettings]]:
    found = [each for each in base.__subclasses__() if each.__module__.startswith(__name__)]
    return [leaf for each in found for leaf in _named(each) or [each]]
