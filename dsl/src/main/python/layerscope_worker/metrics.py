"""Calls users' task metrics. Each scores the outputs for one sample; higher is better."""

from collections.abc import Callable
from typing import Any

import torch

from . import examples, sources
from .errors import Refusal

Metric = Callable[[Any, Any], Any]


def load(file: str, name: str) -> Metric:
    """A function of a user's file or, without a file, a bundled one."""
    if not file:
        metric: Metric = getattr(examples, name)
        return metric
    with sources.users_file(file) as module:
        metric = sources.function_of(module, name)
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
