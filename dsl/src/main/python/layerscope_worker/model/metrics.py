"""Calls users' task metrics. Each scores the outputs for one sample; higher is better."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ..errors import Refusal
from . import sources

Metric = Callable[[Any, Any], Any]


def top1(reference: Any, actual: Any) -> float:
    """The share of rows in which both sides pick the same class, as a mean over the outputs."""
    pairs = zip(pytree.tree_leaves(reference), pytree.tree_leaves(actual), strict=True)
    shares = [
        (classes(one) == classes(other)).double().mean() for one, other in pairs if picks(one)
    ]
    if not shares:
        raise Refusal(
            "top1 needs an output that has classes on its last axis, and this model has none. "
            "Give a goal in dB, or a metric of your own as file.py:function."
        )
    return float(torch.stack(shares).mean())


def picks(output: torch.Tensor) -> bool:
    """Whether it holds classes, or the scores of at least two."""
    has_choice = not output.is_floating_point() or (output.dim() > 0 and output.shape[-1] > 1)
    return has_choice and output.numel() > 0


def classes(output: torch.Tensor) -> torch.Tensor:
    return output.argmax(-1) if output.is_floating_point() else output


def load(file: str, name: str) -> Metric:
    """A function of a user's file or, without a file, `top1`."""
    return sources.function_of(sources.imported(file), name) if file else top1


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
