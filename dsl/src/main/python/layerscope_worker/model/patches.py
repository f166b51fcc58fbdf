"""Notices when a model's code patches ExecuTorch or torchao, and so is meant to reach the stages.

A patch that goes unnoticed does no harm to others: it ends with the export's process.
"""

import builtins
import contextlib
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from unittest import mock

from .. import upstream
from ..errors import is_users

PACKAGES = ("executorch", "torchao")

DEPTH = 2  # A module, a registry in it, and a class in that.
COLLECTIONS = (dict, list, set)

# By an object's id: its name, the object, and what it held when it was first seen.
Contents = dict[int, tuple[str, Any, dict[Any, Any]]]


@contextlib.contextmanager
def noticing() -> Iterator[list[str]]:
    """The names of what changes meanwhile, from the user's first import of either package on."""
    before: Contents = {}
    real = builtins.__import__

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        importer = sys._getframe(1).f_code.co_filename
        if not is_in_packages(name) or not is_users(importer):
            return real(name, *args, **kwargs)
        upstream.prepare()  # Its own imports add to registries, and are no patch.
        module = real(name, *args, **kwargs)
        for loaded, own in list(sys.modules.items()):
            if is_in_packages(loaded) and own is not None and id(own) not in before:
                remember(loaded, own, before, DEPTH)
        return module

    changed: list[str] = []
    with mock.patch.object(builtins, "__import__", importing):
        yield changed
    changed += sorted(set(differences(before)))


def is_in_packages(module: Any) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in PACKAGES


def remember(name: str, holder: Any, before: Contents, depth: int) -> None:
    """Notes what `holder` holds, and so on for the collections, classes and objects among that."""
    held = contents(holder)
    before[id(holder)] = (name, holder, held)
    for key, value in held.items() if depth else ():
        kind = value if issubclass(type(value), type) else type(value)
        is_theirs = is_in_packages(kind.__module__) and hasattr(value, "__dict__")
        if id(value) not in before and (is_theirs or issubclass(type(value), COLLECTIONS)):
            path = f"{kind.__module__}.{kind.__name__}" if is_theirs else f"{name}.{key}"
            remember(path, value, before, depth - 1)


def contents(holder: Any) -> dict[Any, Any]:
    if issubclass(type(holder), dict):
        return dict(holder)
    if issubclass(type(holder), COLLECTIONS):
        return {id(item): item for item in holder}
    # Python itself adds submodules, and data such as __warningregistry__.
    return {
        key: value
        for key, value in vars(holder).items()
        if not issubclass(type(value), ModuleType) and (callable(value) or key[:2] != "__")
    }


def differences(before: Contents) -> Iterator[str]:
    for name, holder, old in before.values():
        new = contents(holder)
        keys = [key for key in old | new if old.get(key) is not new.get(key)]
        if issubclass(type(holder), COLLECTIONS):
            yield from [name] if keys else []
        elif issubclass(type(holder), ModuleType | type):
            yield from (f"{name}.{key}" for key in keys)
        else:  # An object such as `ops.edge` adds attributes to itself as they are looked up.
            yield from (f"{name}.{k}" for k in keys if k in old or inspect.isroutine(new[k]))
