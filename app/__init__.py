"""Would trading on what was said have made money, given only what was known at the time?

Names are imported on first use, so that `fedspeak --help` does not wait for pandas.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "data.errors",
    "PluginError": "data.errors",
    "check": "sources",
    "fetch": "sources",
    "import_files": "sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fedspeak' has no attribute {name!r}")
    return getattr(import_module(f"fedspeak.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
