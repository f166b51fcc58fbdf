"""Notices when a model's code patches ExecuTorch or torchao, and so is meant to reach the stages.

A patch that goes unnoticed does no harm to others: it ends with the export's process.
"""

import builtins
import contextlib
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any
from unittest import mock

from .. import upstream
from ..errors import is_users

PACKAGES = ("executorch", "torchao")

# For each module, class and registry, by name: the object, and what it held when first seen.
Contents = dict[str, tuple[Any, dict[Any, Any]]]


@contextlib.contextmanager
def noticing() -> Iterator[list[str]]:
    """The names of what changes meanwhile, from the user's first import of either package on."""
    before: Contents = {}
    real = builtins.__import__

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        importer = sys._getframe(1).f_code.co_filename
        if name.partition(".")[0] not in PACKAGES or not is_users(importer):
            return real(name, *args, **kwargs)
        upstream.prepare()  # Its own imports add to registries, and are no patch.
        module = real(name, *args, **kwargs)
        for path, holder in holders():
            if path not in before:
                before[path] = (holder, contents(holder))
        return module

    changed: list[str] = []
    with mock.patch.object(builtins, "__import__", importing):
        yield changed
    changed += sorted(differences(before))


def holders() -> Iterator[tuple[str, Any]]:
    """The packages' modules, and the classes and collections in them."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in PACKAGES and module is not None:
            yield name, module
            for key, value in contents(module).items():
                is_own_class = type in type(value).__mro__ and value.__module__ == name
                if is_own_class or issubclass(type(value), dict | list | set):
                    yield f"{name}.{key}", value


def contents(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, Mapping):
        return dict(holder)
    if isinstance(holder, list | set):
        return {id(item): item for item in holder}
    # Python itself adds submodules, and data such as __warningregistry__.
    return {
        key: value
        for key, value in vars(holder).items()
        if not issubclass(type(value), ModuleType) and (callable(value) or key[:2] != "__")
    }


def differences(before: Contents) -> Iterator[str]:
    for path, (holder, old) in before.items():
        new = contents(holder)
        keys = [key for key in old | new if old.get(key) is not new.get(key)]
        if isinstance(holder, ModuleType | type):
            yield from (f"{path}.{key}" for key in keys)
        elif keys:
            yield path
