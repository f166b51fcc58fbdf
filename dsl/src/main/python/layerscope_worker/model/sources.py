"""Runs users' factories, and reads what they return."""

import contextlib
import functools
import importlib
import os
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ..errors import Refusal

# ExecuTorch's own tests seed with 8, so models with random weights are the same here as there.
SEED = 8
MODULE_NAME = "layerscope_model"
CELL = b"# %%model"
CONTRACT = "(module, samples) or (module, calibration, evaluation)"

Call = tuple[tuple[Any, ...], dict[str, Any]]
Steps = list[tuple[str, Call]]  # the method of each step of a sample, and its arguments


@contextlib.contextmanager
def own_runtimes() -> Iterator[None]:
    """Binds the native modules that are imported meanwhile to the C++ runtime that they name.

    QNN puts its own runtime before all others. A module that takes half of each, as sentencepiece
    would, crashes the process at the next C++ exception.
    """
    flags = sys.getdlopenflags()
    if not os.environ.get("LD_PRELOAD"):  # A preloaded malloc must stay the only one.
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
    try:
        yield
    finally:
        sys.setdlopenflags(flags)


@functools.cache
def imported(file: str) -> Any:
    """A user's file as a module. Java never gives this process to another model afterwards."""
    sys.path.insert(0, str(Path(file).parent))
    source = Path(file).read_bytes()
    if source.startswith(CELL):
        sys.path.append(os.getcwd())  # A cell's neighbours are in the notebook's folder.
    importlib.invalidate_caches()
    sys.modules[MODULE_NAME] = module = types.ModuleType(MODULE_NAME)
    module.__file__ = file
    with own_runtimes():
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return module


def import_files(files: list[str]) -> None:
    for file in files:
        imported(file)


@contextlib.contextmanager
def users_function(reference: str) -> Iterator[Any]:
    """What `file.py:name` stands for."""
    file, _, name = reference.rpartition(":")
    with own_runtimes():
        yield function_of(imported(file), name)


def seed() -> None:
    random.seed(SEED)
    np.random.seed(SEED)
    torch.manual_seed(SEED)


def function_of(module: Any, name: str) -> Any:
    function = getattr(module, name, None)
    if not callable(function):
        functions = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise Refusal(
            f"{Path(module.__file__).name} has no function '{name}'. "
            f"It defines: {', '.join(functions) or 'nothing'}."
        )
    return function


def call_factory(module: Any, name: str) -> tuple[torch.nn.Module, Any, Any]:
    """The model, its calibration samples and its evaluation samples (None if they are the same)."""
    result = function_of(module, name)()
    parts = list(result) if isinstance(result, tuple | list) else [result]
    if len(parts) not in (2, 3) or not isinstance(parts[0], torch.nn.Module):
        found = ", ".join(type(part).__name__ for part in parts)
        raise Refusal(f"{name}() returned ({found}). It must return {CONTRACT}.")
    return parts[0], parts[1], parts[2] if len(parts) == 3 else None


def calls(samples: Any, what: str, unlabelled: Callable[[Any], Any]) -> Iterator[Steps]:
    """Each sample as the calls of its steps, in plain tensors. Most are one call of forward."""
    if isinstance(samples, torch.Tensor | np.ndarray | Mapping) or not (
        hasattr(samples, "__iter__") or hasattr(samples, "__getitem__")
    ):
        raise Refusal(
            f"The {what} samples are one {type(samples).__name__}, not a list of samples. "
            "For a single sample, return [sample]."
        )
    for index, sample in enumerate(samples):
        label = f"{what} sample {index}"
        steps = [sample] if is_step(sample) else sample
        if isinstance(steps, tuple | list) and steps and all(map(is_step, steps)):
            yield [(method, plain(step_arguments(rest), label)) for method, *rest in steps]
        else:
            yield [("forward", plain(arguments(unlabelled(sample)), label))]


def is_step(item: Any) -> bool:
    return isinstance(item, tuple | list) and bool(item) and isinstance(item[0], str)


def arguments(sample: Any) -> Call:
    if isinstance(sample, Mapping):
        return (), dict(sample)
    return tuple(sample) if isinstance(sample, tuple | list) else (sample,), {}


def step_arguments(rest: list[Any]) -> Call:
    """A dict that is a step's only argument holds keyword arguments, as it does in a sample."""
    return arguments(rest[0] if len(rest) == 1 and isinstance(rest[0], Mapping) else rest)


def as_input(leaf: Any) -> Any:
    """An array as a tensor, and any float as float32."""
    if isinstance(leaf, np.ndarray):
        leaf = torch.tensor(leaf.astype(leaf.dtype.newbyteorder("="), order="C"))
    return leaf.float() if isinstance(leaf, torch.Tensor) and leaf.is_floating_point() else leaf


def plain(call: Call, label: str) -> Call:
    def convert(leaf: Any) -> torch.Tensor:
        leaf = as_input(leaf)
        if not isinstance(leaf, torch.Tensor):
            raise Refusal(
                f"The {label} holds a {type(leaf).__name__}, but inputs must be tensors. "
                "Fix other arguments in a module that wraps yours."
            )
        # A copy, because export takes one tensor that is given twice for one input.
        copy: torch.Tensor = leaf.detach().cpu().clone(memory_format=torch.contiguous_format)
        return copy

    converted: Call = pytree.tree_map(convert, call)
    return converted
