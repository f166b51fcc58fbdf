"""Writes a model's samples as flat lists of tensors, and reads them back as its calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from ..model import forms, sources
from ..tensor_files import Stored


def in_order(value: Any, like: Any) -> Any:
    """Inputs go by position, so every dict gets the order of its keys at export."""
    if isinstance(value, Mapping) and isinstance(like, Mapping):
        if value.keys() != like.keys():
            raise Refusal(
                f"A sample has the keys {list(value)}, but the first has {list(like)}. "
                "Give every sample the same form."
            )
        return [in_order(value[key], like[key]) for key in like]
    if isinstance(value, tuple | list) and isinstance(like, tuple | list):
        return [*map(in_order, value, like), *value[len(like) :]]
    return value


def store(
    samples: Iterable[sources.Steps], like: sources.Steps, file: BinaryIO
) -> list[list[Stored]]:
    stored, orders = [], forms.first_of_each_form(like)
    for sample in samples:
        if (found := [m for m, _ in sample]) != (wanted := [m for m, _ in like]):
            raise Refusal(
                f"A sample has the steps {found}, but the first has {wanted}. "
                "Give every sample the same steps."
            )
        leaves = pytree.tree_leaves(list(map(in_order, (call for _, call in sample), orders)))
        stored.append([tensor_files.append(file, leaf) for leaf in leaves])
    file.flush()
    return stored


def load(stored: list[Stored], like: sources.Steps, folder: Path) -> sources.Steps:
    tensors = (tensor_files.load(one | {"file": folder / one["file"]}) for one in stored)
    calls = (
        pytree.tree_map(lambda _: next(tensors), one) for one in forms.first_of_each_form(like)
    )
    return [(method, call) for (method, _), call in zip(like, calls, strict=True)]
