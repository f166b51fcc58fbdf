"""Applies single torch operators to tensors that Java knows by number."""

import contextlib
import functools
import importlib
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import torch

from .. import tensor_files, upstream
from ..model import feedback

# Lowering narrows indices to int32, which these operators refuse on the host.
INDEXED = ("aten.gather.", "aten.scatter.", "aten.scatter_add.", "aten.scatter_reduce.")

# For half-precision activations with 8-bit weights, lowering gives these operands of two types.
MIXED = ("aten.linear.", "aten.convolution.")

# What these give is whatever the memory held. Zeros keep F and Q repeatable.
UNINITIALISED = re.compile(r"\w+\.(_|new_)?empty")

values: dict[int, Any] = {}


@dataclass
class Failure:
    """Stands for a result that could not be computed, and for all that is computed from it."""

    message: str


def threads() -> int:
    return torch.get_num_threads()


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    before = threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def evaluate(commands: list[dict[str, Any]], exchange: str, one_thread: bool) -> list[Any]:
    """Runs the commands in order. A `read` writes a tensor to `exchange` and adds to the reply."""
    replies = []
    limit = on_one_thread() if one_thread else contextlib.nullcontext()
    with limit, torch.no_grad(), open(exchange, "r+b") as file:
        for command in commands:
            match command:
                case {"load": stored, "to": result}:
                    values[result] = tensor_files.load(stored)
                case {"apply": op, "args": args, "kwargs": kwargs, "inputs": inputs, "to": result}:
                    values[result] = apply(op, args, kwargs, [values[i] for i in inputs])
                case {"numbers": numbers, "to": result}:
                    values[result] = torch.tensor(numbers, dtype=torch.float32)
                case {"read": source}:
                    replies.append(read(values[source], file))
                case {"free": sources}:
                    for source in sources:
                        values.pop(source, None)
                case _:
                    raise ValueError(f"unknown command {command}")
    return replies


def apply(op: str, args: list[Any], kwargs: dict[str, Any], inputs: list[Any]) -> Any:
    for value in inputs:
        if isinstance(value, Failure):
            return value
    try:
        positional = decode(args, inputs)
        if op.startswith(INDEXED):
            positional[2] = positional[2].long()
        if op.startswith(MIXED) and positional[0].dtype != positional[1].dtype:
            positional[0] = positional[0].to(positional[1].dtype)
        result = resolve(op)(*positional, **{k: decode(v, inputs) for k, v in kwargs.items()})
        return result.zero_() if UNINITIALISED.match(op) else result
    except Exception as error:
        if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
            raise  # That says nothing of the operator, and must not end up in a result.
        return Failure(f"{op}: {type(error).__name__}: {error}")


def fake_quantize(
    tensor: torch.Tensor, scale: float, zero: int, low: int, high: int, dtype: torch.dtype
) -> torch.Tensor:
    """quantize_per_tensor to int32 and back, bit for bit, with one new tensor in place of eight."""
    codes = (tensor.float() * (1.0 / scale)).round_().add_(zero).clamp_(low, high)
    return codes.nan_to_num_(-(2.0**31)).sub_(zero).mul_(scale).to(dtype)


def feed(given: torch.Tensor, shape: list[int], axis: int, _: bool, *parts: Any) -> torch.Tensor:
    """The call of Java's Feed."""
    return feedback.with_rows(given, shape, axis, parts)


@functools.cache
def resolve(op: str) -> Any:
    if op == "layerscope.feed":
        return feed
    if op == "layerscope.fake_quantize":
        return fake_quantize
    namespace, _, name = op.partition(".")
    if namespace == "python":
        return getattr(operator, name)
    importlib.import_module("torch.ao.quantization.fx._decomposed")
    with contextlib.suppress(AttributeError):
        return operator.attrgetter(op)(torch.ops)
    upstream.prepare()  # Only now is ExecuTorch worth its seconds.
    return operator.attrgetter(op)(torch.ops)


def positional(operators: list[str]) -> dict[str, list[str]]:
    """The names of the arguments that each known operator takes by position."""
    upstream.prepare()
    found = {}
    for op in operators:
        with contextlib.suppress(AttributeError):
            found[op] = upstream.positional_arguments(resolve(op))
    return found


def decode(argument: Any, inputs: list[Any]) -> Any:
    match argument:
        case list():
            return [decode(item, inputs) for item in argument]
        case {"input": position}:
            return inputs[position]
        case {"float": text}:
            return float(text)
        case {"torch": name}:
            return getattr(torch, name)
    return argument


def read(value: Any, file: BinaryIO) -> dict[str, Any]:
    if isinstance(value, Failure):
        return {"failure": value.message}
    if not isinstance(value, torch.Tensor):
        return {"failure": f"the result is a {type(value).__name__}, not a tensor"}
    return tensor_files.append(file, value)
