"""Set functions, one to a file. A file here that defines `FunctionSettings` is found by itself."""

from importlib import import_module
from pkgutil import iter_modules

from smisum.functions.ground import FunctionSettings


def discover() -> list[type[FunctionSettings]]:
    """The settings of every function in this package."""
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    found = FunctionSettings.__subclasses__()
    return [settings for settings in found if settings.__module__.startswith(__name__)]
