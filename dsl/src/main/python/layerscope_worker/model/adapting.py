"""Takes a model as users have it: in any float type, and with any objects among its outputs."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from torch.export import ExportedProgram
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

OTHER_FLOATS = (torch.float16, torch.bfloat16, torch.float64)

# Stands for a class that export cannot return, and whose tensors are returned in its place.
CONTAINER = "container"


def to_float32(model: torch.nn.Module) -> list[str]:
    """Converts the model, since the quantizer takes float32 alone. Returns its former types."""
    found = {tensor.dtype for tensor in (*model.parameters(), *model.buffers())}
    for module in model.modules():
        for name, value in list(vars(module).items()):
            if isinstance(value, torch.Tensor) and value.dtype in OTHER_FLOATS:
                found.add(value.dtype)
                setattr(module, name, value.float())
    others = [str(dtype).removeprefix("torch.") for dtype in OTHER_FLOATS if dtype in found]
    if others:
        model.float()
    return others


def retyped(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in OTHER_FLOATS else dtype


class CastsToFloat32(TorchFunctionMode):
    """For a converted model whose code casts to its former type."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.Tensor.half, torch.Tensor.bfloat16, torch.Tensor.double):
            func = torch.Tensor.float
        args, kwargs = pytree.tree_map_only(torch.dtype, retyped, (args, kwargs or {}))
        return func(*args, **kwargs)


@contextlib.contextmanager
def wrapping(model: Any, methods: set[str], decorator: Callable[[Any], Any]) -> Iterator[None]:
    """Applies a decorator to some of a model's methods, and restores them afterwards."""
    with contextlib.ExitStack() as patches:
        for method in methods:
            patches.enter_context(
                mock.patch.object(model, method, decorator(getattr(model, method)))
            )
        yield


def casting_to_float32(model: Any, methods: set[str]) -> AbstractContextManager[None]:
    """Runs the methods under `CastsToFloat32`."""

    def casting(own: Any) -> Any:
        @functools.wraps(own)
        def call(*args: Any, **kwargs: Any) -> Any:
            with CastsToFloat32():
                return own(*args, **kwargs)

        return call

    return wrapping(model, methods, casting)


def archive_to_float32(program: ExportedProgram, call: Any) -> tuple[ExportedProgram, list[str]]:
    """As `to_float32`, for a graph. That has the types of its casts written into it."""
    module = program.module(check_guards=False)
    given = {leaf.dtype for leaf in pytree.tree_leaves(program.example_inputs)}
    others = to_float32(module)
    if not others and given.isdisjoint(OTHER_FLOATS):
        return program, []

    for node in module.graph.nodes:
        node.args, node.kwargs = pytree.tree_map_only(
            torch.dtype, retyped, (node.args, node.kwargs)
        )
    module.recompile()
    return torch.export.export(module, *call), others


def tensors_in(outputs: Any, dropped: set[str]) -> list[torch.Tensor]:
    """The tensors among a model's outputs. The types of other objects are added to `dropped`."""
    found = []
    for leaf in pytree.tree_leaves(outputs):
        if isinstance(leaf, torch.Tensor):
            found.append(leaf)
        elif isinstance(leaf, Mapping) or dataclasses.is_dataclass(leaf):
            dropped.add(CONTAINER)
            parts = leaf if isinstance(leaf, Mapping) else vars(leaf)
            found += tensors_in(list(parts.values()), dropped)
        else:
            dropped.add(type(leaf).__name__)
    return found


def returning_tensors(model: Any, methods: set[str]) -> AbstractContextManager[None]:
    """Makes the methods return a tuple of tensors."""
    running: list[Any] = []

    def filtered(own: Any) -> Any:
        @functools.wraps(own)
        def call(*args: Any, **kwargs: Any) -> Any:
            if running:  # One method calls another, and needs its outputs as they are.
                return own(*args, **kwargs)
            running.append(own)
            try:
                return tuple(tensors_in(own(*args, **kwargs), set()))
            finally:
                running.pop()

        return call

    return wrapping(model, methods, filtered)
