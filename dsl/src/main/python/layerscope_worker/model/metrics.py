"""Calls users' task metrics. Each scores the outputs for one sample, or for all."""

import inspect
import re
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .. import tensor_files
from ..errors import Refusal
from . import label_files, sources

LABEL = re.compile("labels?|y_true")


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


def score(
    file: str,
    name: str,
    arguments: list[str],
    samples: list[dict[str, Any]],
    subsets: list[list[int]] | None,
    no_labels: list[str],
) -> list[str]:
    """Calls a function of a user's file or, without a file, `top1`.

    It is called for each sample or, if there are `subsets`, with the lists of each of those.
    A parameter that is named as a label must get none of the arguments in `no_labels`.
    """
    metric = sources.function_of(sources.imported(file), name) if file else top1
    if no_labels:
        parameters = inspect.signature(metric).parameters
        require_label(name, dict(zip(parameters, arguments, strict=False)), no_labels)
    with sources.own_runtimes(), torch.no_grad():
        if subsets is None:
            return [number(metric(*(load(one, part) for part in arguments))) for one in samples]
        return [
            number(metric(*([load(samples[i], part) for i in subset] for part in arguments)))
            for subset in subsets
        ]


def require_label(name: str, given: dict[str, str], no_labels: list[str]) -> None:
    """A function that gets something else for its label often returns a number all the same."""
    for parameter, argument in given.items():
        if LABEL.fullmatch(parameter) and argument in no_labels:
            raise Refusal(
                f"{name} would get the {argument} as its parameter '{parameter}'. Name it with "
                f"what it takes, in its order, as in {name}(output, label) for one sample or "
                f"{name}(labels, outputs) for all."
            )


def load(sample: dict[str, Any], part: str) -> Any:
    """A copy, since the metric may change it."""
    if part == "label":
        return label_files.load(sample[part])
    copies = tuple(tensor_files.load(stored).clone() for stored in sample[part])
    return copies[0] if len(copies) == 1 else copies


def number(result: Any) -> str:
    """As text, since JSON has no NaN."""
    try:
        return repr(float(result)).replace("nan", "NaN").replace("inf", "Infinity")
    except (TypeError, ValueError, RuntimeError):
        found = f"{type(result).__name__} {list(getattr(result, 'shape', ())) or ''}".strip()
        raise Refusal(f"The task metric returned a {found}. It must return one number.") from None
