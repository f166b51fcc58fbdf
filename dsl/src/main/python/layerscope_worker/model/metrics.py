"""Calls users' task metrics. Each scores the outputs for one sample; higher is better."""

from collections.abc import Callable
from typing import Any

import torch

from ..errors import Refusal
from . import sources

Metric = Callable[[Any, Any], Any]


def top1(reference: Any, actual: Any) -> float:
    """The share of rows of the first output in which both sides pick the same class."""
    if isinstance(reference, tuple):
        reference, actual = reference[0], actual[0]
    if reference.is_floating_point():
        reference, actual = reference.argmax(-1), actual.argmax(-1)
    return float((reference == actual).float().mean())


def load(file: str, name: str) -> Metric:
    """A function of a user's file or, without a file, `top1`."""
    if not file:
        return top1
    with sources.users_file(file) as module:
        metric: Metric = sources.function_of(module, name)
    return metric


def score(metric: Metric, reference: list[Any], actual: list[Any]) -> torch.Tensor:
    def outputs(tensors: list[torch.Tensor]) -> Any:
        copies = tuple(tensor.clone() for tensor in tensors)  # The metric may change them.
        return copies[0] if len(copies) == 1 else copies

    result = metric(outputs(reference), outputs(actual))
    try:
        return torch.tensor(float(result), dtype=torch.float64)
    except (TypeError, ValueError, RuntimeError):
        found = f"{type(result).__name__} {list(getattr(result, 'shape', ())) or ''}".strip()
        raise Refusal(f"The task metric returned a {found}. It must return one number.") from None
