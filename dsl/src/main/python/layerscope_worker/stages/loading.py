"""Reads a user's loader a few samples at a time. The process serves that loader alone."""

import itertools
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from ..model import label_files, labels, sources

MOST_ITEMS, MOST_BYTES = 64, 8_000_000

# Each item's tensors and its label.
items: Iterator[tuple[list[Any], Any]] = iter(())
# The loader's failure waits until the items before it are used up, since they may be enough.
failures: list[Exception] = []


def open_loader(function: str, inputs: list[str]) -> int:
    """Calls the loader for a model with these inputs. Returns about how many samples it has."""
    global items
    sources.seed()
    with sources.users_function(function) as call:
        loader = call()
    if isinstance(loader, tuple) and loader and isinstance(loader[0], torch.nn.Module):
        raise Refusal(
            "It returns a model, so it is a factory. Name a function that returns samples."
        )
    items = read(loader, inputs)
    try:
        return (
            len(loader) * (getattr(loader, "batch_size", 1) or 1)
            if isinstance(loader, Sized)
            else 0
        )
    except TypeError:  # A DataLoader over a stream has the method, but no length.
        return 0


def read(loader: Any, names: list[str]) -> Iterator[tuple[list[Any], Any]]:
    found: list[Any] = []

    def unlabelled(item: Any) -> Any:
        inputs, label = split(item, names)
        found.append(label)
        return inputs

    for steps in sources.calls(loader, "loader's", unlabelled):
        yield pytree.tree_leaves([call for _, call in steps]), found.pop() if found else None


def split(item: Any, names: list[str]) -> tuple[Any, Any]:
    """The inputs in the model's order, and the label or None."""
    if isinstance(item, Mapping):
        label = next((item[key] for key in labels.NAMES if key in item and key not in names), None)
        others = [value for key, value in item.items() if key not in labels.NAMES]
        if all(name in item for name in names):
            return [item[name] for name in names], label
        if len(others) == len(names) == 1:
            return others, label
        raise Refusal(
            f"An item has the keys {list(item)}, but the model takes {names}. Name them alike."
        )
    if not isinstance(item, tuple | list) or len(item) < 2:
        return item, None
    if len(item) == 2 and isinstance(item[0], Mapping) and all(name in item[0] for name in names):
        return split(item[0], names)[0], item[1]
    has_label = len(pytree.tree_leaves(item[:-1])) == len(names)
    return (item[:-1], item[-1]) if has_label else (item, None)


def load_samples(file: str) -> list[dict[str, Any]]:
    """Writes the next items into `file`. There are none once the loader has ended."""
    written: list[dict[str, Any]] = []
    if failures:
        raise failures.pop()
    with open(file, "wb") as out, sources.own_runtimes():
        try:
            for tensors, label in itertools.islice(items, MOST_ITEMS):
                inputs = [tensor_files.append(out, tensor) for tensor in tensors]
                written.append({"inputs": inputs, "label": label_files.append(out, label)})
                if out.tell() > MOST_BYTES:
                    break
        except Exception as failure:
            if not written:
                raise
            failures.append(failure)
    return written
